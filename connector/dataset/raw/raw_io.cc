#include "connector/dataset/raw/raw_io.h"

#include "base/settings.h"
#include "connector/dataset/planning.h"
#include "connector/describe/transfer.h"
#include "connector/host/errors.h"
#include "connector/host/shortcuts.h"
#include "engine/read/planned_scatter.h"
#include "engine/read/prefault.h"

namespace h5jet::dataset {
namespace {

std::shared_ptr<const engine::Format> format_of_blocks(const describe::Dataset& description, const layout::Grid& grid) {
  return std::make_shared<engine::Format>(
      engine::Format{.pipeline = codec::Pipeline({}, grid.chunk_elements() * description.element_size),
                     .element_size = description.element_size,
                     .fill = description.fill,
                     .missing = description.missing,
                     .is_raw = true});
}

}  // namespace

RawIo::RawIo(Context& context, catalog::Dataset& dataset, describe::Dataset description, const describe::Access& access,
             std::uint64_t stable_id)
    : context_(context),
      dataset_(dataset),
      description_(std::move(description)),
      access_(access),
      conversions_(context, description_.type, description_.element_size),
      index_(chunks_, stable_id),
      array_(stable_id, format_of_blocks(description_, index_.grid()), {index_, chunks_.source()}),
      freshness_(*dataset.file),
      w0_(static_cast<float>(settings().w0)) {
  apply_chunk_cache();
  context.cache().note_opened(stable_id);
}

RawIo::~RawIo() {
  prefetcher_.stop(context_.runtime());
  index_.forget_addresses();
  if (!context_.is_closing()) engine::release_when_idle(context_.runtime(), array_.stable_id());
}

void RawIo::apply_chunk_cache() noexcept {
  const std::size_t stock_bytes = dataset_.chunk_cache.capacity(dataset_.file->description->chunk_cache);
  advisor_.set_stock_cache_bytes(stock_bytes);
  array_.set_keeps_chunks(stock_bytes > 0 && !is_serial());
}

Reason RawIo::layout_reason() const {
  return description_.contiguous_offset ? Reason::not_chunked : Reason::unfiltered;
}

void RawIo::notice(FileWatch::Change change) noexcept {
  if (change == FileWatch::Change::kSeen) index_.forget_addresses();
  if (change != FileWatch::Change::kNone) array_.invalidate();
}

bool RawIo::reopened() {
  apply_chunk_cache();
  return freshness_.at_reopen() == FileWatch::Change::kNone;
}

// HDF5 keeps small writes to contiguous data in a sieve buffer, and only flushing all the metadata would store that. It
// lasts as long as any virtual dataset has the dataset open, unseen by h5jet.
std::optional<Reason> RawIo::refusal_of_reads() {
  if (access_.refuses_writes == Reason::read_only) return std::nullopt;
  const catalog::File& file = *dataset_.file;
  const bool may_be_buffered = file.writes.any() || file.has_unseen_writes || context_.virtual_writes() > 0;
  if (!context_.sees_native_connector() || (description_.contiguous_offset && may_be_buffered)) return layout_reason();
  return std::nullopt;
}

std::optional<Reason> RawIo::before_read(const layout::Plan& plan) {
  notice(freshness_.before_call({}));
  if (index_.prepare(plan.size())) return std::nullopt;
  index_.before_native_read(plan, dataset_.chunk_cache.capacity(dataset_.file->description->chunk_cache));
  return layout_reason();
}

void RawIo::after_read(const engine::ReadTally& tally, const layout::Plan& plan, const layout::Box* box) {
  prefetcher_.note_read(tally);
  if (box != nullptr && settings().read_ahead)
    prefetcher_.observe(context_.runtime(), {grid(), *box, plan, tally, w0_});
}

void RawIo::prefetch(const layout::Box& box) noexcept {
  if (settings().read_ahead) prefetcher_.expect(context_.runtime(), grid(), box, w0_);
}

// On slow storage nearly every read is, since HDF5 makes one request at a time. Its reads show h5jet nothing of that,
// so a probe comes now and then.
bool RawIo::is_faster(const describe::Selections& selections, bool converts) {
  constexpr std::uint64_t kBytesPerProbe = kMiB;
  if (is_serial()) return advisor_.favours_merging(selections.file);
  const bool when_warm = advisor_.favours_serving(selections, converts);
  unprobed_bytes_ += selections.file.elements * description_.element_size;
  const bool is_due = unprobed_bytes_ >= kBytesPerProbe || (when_warm && !was_probed_);
  if (is_due && !array_.source().is_slow()) probe(selections);
  if (!array_.source().is_slow()) return when_warm;
  if (!converts && advisor_.hdf5_streams(selections) && array_.source().streams_well()) return false;
  return when_warm || context_.runtime().io_depth() > 1;
}

// At the box's last element, which the kernel is least likely to have read ahead.
void RawIo::probe(const describe::Selections& selections) {
  const describe::Selection& file = selections.file;
  const layout::Box& box = file.box;
  unprobed_bytes_ = 0;
  // Listing the chunks of a cold file would be in vain if HDF5 is then left to stream them.
  if (!std::exchange(was_probed_, true) && !description_.contiguous_offset && advisor_.hdf5_streams(selections)) {
    const host::ErrorStackGuard error_guard(context_.h5());
    array_.source().probe(chunks_.dataset().file().end_of_allocation().value_or(0) / 2);
    if (array_.source().is_slow()) return;
  }
  layout::Coordinates last;
  std::uint64_t in_block = 0;
  for (int d = 0; d < box.rank; ++d) {
    last[d] = box.last(d);
    in_block += last[d] % grid().axis(d).chunk * grid().axis(d).stride;
  }
  if (!index_.prepare(1 + (file.elements / description_.grid.chunk_elements()))) return;
  const auto location = index_.locate(grid().chunk_at(last.data()).value_or(0), engine::Upcoming());
  if (location && location->size > 0)
    array_.source().probe(location->offset.value_or(0) + (in_block * description_.element_size));
}

std::optional<Reason> RawIo::check(const Request& request, Checked& checked) {
  if (const std::optional<Reason> refusal = refusal_of_reads()) return refusal;
  if (request.buffer == nullptr || !describe::describe_selections(context_.h5(), grid(), request.file_space,
                                                                  request.memory_space, checked.selections))
    return Reason::selection;
  checked.conversion = conversions_.find(request);
  if (!checked.conversion || !checked.conversion->suits_this_thread()) return Reason::conversion;
  checked.is_faster = is_faster(checked.selections, !checked.conversion->is_identity());
  if (!checked.is_faster) return std::nullopt;
  return describe::refuse_transfer(context_.library(), request.dxpl, *checked.conversion);
}

std::optional<Reason> RawIo::refusal_of(const Request& request) {
  Checked checked;
  if (const std::optional<Reason> refusal = check(request, checked)) return refusal;
  return checked.is_faster ? std::nullopt : std::optional(layout_reason());
}

std::optional<Reason> RawIo::transfer(const Request& request) {
  if (const host::Dataspace space(context_.h5(), request.file_space);
      space && advisor_.skips(space.selected_elements()))
    return layout_reason();
  Checked checked;
  if (const std::optional<Reason> refusal = check(request, checked)) return refusal;
  const describe::Selections& selections = checked.selections;
  advisor_.note_read(selections.file, checked.is_faster);
  if (!checked.is_faster) return layout_reason();

  const record::Conversion& conversion = *checked.conversion;
  if (selections.memory.is_everything() && description_.missing == describe::Missing::kFill) {
    engine::prefault(context_.runtime().cpu_workers(),
                     {static_cast<std::byte*>(request.buffer), selections.memory.elements * conversion.target_size()});
  }
  const auto read = [&](const layout::Plan& plan, const layout::Box* box) {
    if (const std::optional<Reason> refusal = before_read(plan)) return refusal;
    const engine::PlannedScatter scatter(grid(), array_.format(), plan, conversion, request.buffer,
                                         selections.file.elements);
    engine::ReadPart part{.array = array_, .scatter = scatter, .w0 = w0_};
    const std::optional<Reason> refusal = engine::read(context_.runtime(), {&part, 1});
    if (!refusal) after_read(part.tally, plan, box);
    return refusal == Reason::bad_chunk && !index_.has_addresses() ? std::optional(Reason::budget) : refusal;
  };
  return run_plans(context_, grid(), selections, Direction::kRead, std::cref(read));
}

}  // namespace h5jet::dataset
