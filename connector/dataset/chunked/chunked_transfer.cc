// ChunkedIo's reads and writes: checks a request, plans it, and hands each plan to the engine.
#include "base/settings.h"
#include "connector/dataset/chunked/chunked_io.h"
#include "connector/dataset/commit.h"
#include "connector/dataset/planning.h"
#include "connector/dataset/room.h"
#include "connector/describe/transfer.h"
#include "engine/read/planned_scatter.h"
#include "engine/read/prefault.h"
#include "engine/write/planned_gather.h"
#include "engine/write/write.h"

namespace h5jet::dataset {
namespace {

constexpr std::size_t kSmallCall = kMiB;  // of chunks: what HDF5's own cache holds by default

std::optional<Reason> refusal_for(describe::Support support, Direction direction) {
  if (support == describe::Support::kForeign) return Reason::filter;
  if (support == describe::Support::kNone) return Reason::filter_missing;
  if (support == describe::Support::kDecode && direction == Direction::kWrite) return Reason::filter_missing;
  return std::nullopt;
}

bool selects_nothing(const host::Api& h5, hid_t space) {
  return h5.H5Iget_type(space) == H5I_DATASPACE && h5.H5Sget_select_npoints(space) == 0;
}

}  // namespace

std::optional<Reason> ChunkedIo::refusal_of(const Request& request) {
  Checked checked(request);
  return check(checked);
}

std::optional<Reason> ChunkedIo::refusal_of(Direction direction) {
  if (std::exchange(virtual_writes_seen_, context_.virtual_writes()) != context_.virtual_writes()) invalidate();
  if (const auto refusal = refusal_for(context_.filters().support(array_.format().pipeline), direction)) return refusal;
  if (direction == Direction::kWrite && refuses_writes_) return refuses_writes_;
  if (const std::optional<layout::ChunkId> chunk = std::exchange(written_directly_, std::nullopt)) {
    if (!left_to_hdf5_ && !sink_.has_clear_mask(*chunk)) left_to_hdf5_ = Reason::filter;
  }
  return left_to_hdf5_;
}

std::optional<Reason> ChunkedIo::check(Checked& checked) {
  const Request& request = checked.request;
  if (const std::optional<Reason> refusal = refusal_of(request.direction)) return refusal;
  checked.conversion = conversions_.find(request);
  if (!checked.conversion || !checked.conversion->suits_this_thread()) return Reason::conversion;
  if (const auto refusal = describe::refuse_transfer(context_.library(), request.dxpl, *checked.conversion))
    return refusal;
  const bool selected = describe::describe_selections(context_.h5(), description_.grid, request.file_space,
                                                      request.memory_space, checked.selections);
  return selected && request.buffer != nullptr ? std::nullopt : std::optional(Reason::selection);
}

std::optional<Reason> ChunkedIo::transfer(const Request& request) {
  Checked checked(request);
  if (const std::optional<Reason> refusal = check(checked)) return refusal;

  const describe::Selection& memory = checked.selections.memory;
  if (request.direction == Direction::kRead && memory.is_everything() &&
      description_.missing == describe::Missing::kFill) {
    engine::prefault(context_.runtime().cpu_workers(),
                     {static_cast<std::byte*>(request.buffer), memory.elements * checked.conversion->target_size()});
  }
  const auto run_one = [&](const layout::Plan& plan, const layout::Box* box) { return run(checked, plan, box); };
  if (const auto refusal =
          run_plans(context_, description_.grid, checked.selections, request.direction, std::cref(run_one)))
    return refusal;

  backoff_.note_served();
  if (request.direction == Direction::kWrite && !may_defer()) {
    commit(*this);
    index_is_open_ = true;
  }
  return std::nullopt;
}

std::optional<Reason> ChunkedIo::before_plan(const layout::Plan& plan) {
  // A child that only reads must not store what it has inherited in HDF5's cache.
  if (hdf5_has_dirty_chunks_ && dataset_.file->writes.are_inherited()) return left_to_hdf5_ = Reason::forked;
  const bool stock_has_all = chunks_.swmr() == describe::Swmr::kReader && recent_chunks_.touch(plan, stock_chunks_);
  notice(freshness_.before_call({.only_chunk = plan.size() == 1 ? std::optional(plan.piece(0).chunk) : std::nullopt,
                                 .stock_chunks = stock_chunks_,
                                 .chunks_fetched = index_.chunks_read(),
                                 .writable = refuses_writes_ != Reason::read_only,
                                 .stock_has_all = stock_has_all}));
  // Otherwise the order in which HDF5 stores them would depend on which chunks need a look-up, and so on the file's
  // times.
  if (std::exchange(hdf5_has_dirty_chunks_, false) && !chunks_.dataset().store_cached_chunks())
    return Reason::bad_chunk;
  return std::nullopt;
}

std::optional<Reason> ChunkedIo::run(const Checked& checked, const layout::Plan& plan, const layout::Box* box) {
  if (plan.size() <= kSmallCall / array_.chunk_bytes() && backoff_.skips_call()) return Reason::alternating;
  if (const std::optional<Reason> refusal = before_plan(plan)) return refusal;
  if (checked.request.direction == Direction::kRead) return read(checked, plan, box);

  dataset_.file->writes.note_write();
  const engine::PlannedGather gather(description_.grid, plan, *checked.conversion, checked.request.buffer,
                                     checked.selections.file.may_repeat);
  return engine::write(context_.write_behind(), array_, gather, w0_);
}

std::optional<Reason> ChunkedIo::read(const Checked& checked, const layout::Plan& plan, const layout::Box* box) {
  const engine::PlannedScatter scatter(description_.grid, array_.format(), plan, *checked.conversion,
                                       checked.request.buffer, checked.selections.file.elements);
  engine::ReadPart part{.array = array_, .scatter = scatter, .w0 = w0_};
  if (const std::optional<Reason> refusal = engine::read(context_.runtime(), {&part, 1})) return refusal;
  after_read(part.tally, plan, box);
  return std::nullopt;
}

void ChunkedIo::after_read(const engine::ReadTally& tally, const layout::Plan& plan, const layout::Box* box) {
  prefetcher_.note_read(tally);
  if (box != nullptr && settings().read_ahead)
    prefetcher_.observe(context_.runtime(), {description_.grid, *box, plan, tally, w0_});
}

void ChunkedIo::prefetch(const layout::Box& box) noexcept {
  if (settings().read_ahead) prefetcher_.expect(context_.runtime(), description_.grid, box, w0_);
}

// Where room on the disk is not known, no more chunks wait than would in HDF5's own cache, so that a full disk shows as
// early.
bool ChunkedIo::may_defer() const {
  if (chunks_.swmr() == describe::Swmr::kWriter && !index_is_open_) return false;
  return settings().write_behind && array_.keeps_chunks() &&
         (sink_.room_is_known() || array_.dirty().size() <= stock_chunks_);
}

void ChunkedIo::before_native_transfer(const Request& request, Reason reason) {
  if (selects_nothing(context_.h5(), request.file_space)) return;
  if (request.direction == Direction::kRead) {
    if (is_dirty()) backoff_.note_fallback();
    commit(*this);
    return;
  }
  dataset_.file->writes.note_write();
  const bool has_room =
      secure_room_before_native_write(context_, *dataset_.file, request) && reason != Reason::disk_space;
  backoff_.note_fallback();
  commit(*this);
  invalidate();
  hdf5_has_dirty_chunks_ = true;
  if (left_to_hdf5_) return;
  if (!has_room) left_to_hdf5_ = Reason::disk_space;  // HDF5 drops a chunk that a served read makes it store in vain
  if (!array_.format().pipeline.can_decode()) left_to_hdf5_ = Reason::filter;
}

}  // namespace h5jet::dataset
