#include "connector/dataset/chunked/chunked_io.h"

#include "base/settings.h"
#include "connector/dataset/chunked/swmr_writes.h"
#include "connector/dataset/commit.h"
#include "connector/describe/file.h"
#include "connector/host/errors.h"
#include "connector/host/shortcuts.h"

namespace h5jet::dataset {
namespace {

constexpr std::size_t kStateBytes = 3 * kKiB;  // a ChunkedIo, with its places in the catalog
constexpr float kHdf5DefaultW0 = 0.75F;

std::shared_ptr<const engine::Format> format_of(Context& context, const describe::Dataset& description) {
  codec::Pipeline pipeline(context.filters().with_host_levels(description.filters), description.chunk_bytes());
  return std::make_shared<engine::Format>(engine::Format{.pipeline = std::move(pipeline),
                                                         .element_size = description.element_size,
                                                         .fill = description.fill,
                                                         .missing = description.missing});
}

}  // namespace

ChunkedIo::ChunkedIo(Context& context, catalog::Dataset& dataset, describe::Dataset description,
                     const describe::Access& access, std::uint64_t stable_id)
    : context_(context),
      dataset_(dataset),
      description_(std::move(description)),
      conversions_(context, description_.type, description_.element_size),
      chunks_(context, dataset, description_, access.swmr),
      index_(chunks_, stable_id),
      array_(stable_id, format_of(context, description_), {index_, chunks_.source(), &sink_}),
      freshness_(*dataset.file) {
  refuses_writes_ =
      access.refuses_writes ? access.refuses_writes : describe::refuse_writes(description_, array_.format().pipeline);
  if (!refuses_writes_) refuses_writes_ = refuse_swmr_writes(chunks_);
  apply_chunk_cache();
  cache::Cache& cache = context.cache();
  cache.note_opened(stable_id);
  // The state of a program's open datasets cannot be evicted, so it may not crowd out the chunks.
  if (state_share_.grow(cache.state_quota(), kStateBytes)) cache.reserve(state_reservation_, kStateBytes);
}

ChunkedIo::~ChunkedIo() {
  prefetcher_.stop(context_.runtime());
  context_.write_behind().discard(array_);
  index_.forget_addresses();
  if (!context_.is_closing()) engine::release_when_idle(context_.runtime(), array_.stable_id());
}

void ChunkedIo::apply_chunk_cache() noexcept {
  const describe::ChunkCache& of_file = dataset_.file->description->chunk_cache;
  const std::size_t stock_bytes = dataset_.chunk_cache.capacity(of_file);
  stock_chunks_ = stock_bytes / array_.chunk_bytes();
  // Unseen calls through the native connector would get past whatever h5jet kept.
  array_.set_keeps_chunks(stock_bytes > 0 && context_.sees_native_connector());
  const float w0 = dataset_.chunk_cache.w0.value_or(of_file.w0.value_or(kHdf5DefaultW0));
  w0_ = w0 == kHdf5DefaultW0 ? static_cast<float>(settings().w0) : w0;
}

void ChunkedIo::invalidate() noexcept {
  prefetcher_.stop(context_.runtime());
  notice(FileWatch::Change::kSeen);
}

// Prefetching goes on, and what it brings is revalidated like the rest.
void ChunkedIo::notice(FileWatch::Change change) noexcept {
  // Listing the addresses again would only repeat what HDF5 has in its metadata cache, unless the file has changed.
  // Without a descriptor no change is ever seen.
  if (change == FileWatch::Change::kNone) return;
  if (change == FileWatch::Change::kSeen || dataset_.file->description->descriptor < 0) index_.forget_addresses();
  array_.invalidate();
}

bool ChunkedIo::belongs_to_parent() const {
  return dataset_.file->writes.belong_to_parent(dataset_.file->description->descriptor);
}

void ChunkedIo::store() noexcept {
  if (is_dirty() && !belongs_to_parent()) context_.write_behind().commit(array_);
}

std::optional<std::string> ChunkedIo::failure() const {
  return has_failed() && !belongs_to_parent() ? std::optional(sink_.failure()) : std::nullopt;
}

void ChunkedIo::discard() noexcept {
  invalidate();
  context_.write_behind().discard(array_);
}

// Stores what HDF5's own cache would have had no room for. Another driver than sec2 may be Python code, which must not
// run now. No more than HDF5's share waits for such a file anyway, unless it is in this process's memory.
void ChunkedIo::before_fork() noexcept {
  const catalog::File& file = *dataset_.file;
  if (file.description->descriptor < 0 || file.writes.are_inherited()) return;
  context_.write_behind().commit_all_but(array_, stock_chunks_);
  // HDF5 reads the stored version of an edge chunk before it takes a new one. After the fork, either process may find
  // that the other has reused that version's place in the file.
  const auto needs_no_read = [&](const engine::DirtyChunk& chunk) { return !sink_.is_stored_edge(chunk.id()); };
  if (!has_failed() && !array_.dirty().all_of(needs_no_read)) move_to_hdf5_cache();
}

// Puts the inherited chunks where stock HDF5 would have them.
void ChunkedIo::after_fork_in_child() noexcept {
  if (dataset_.file->description->driver == describe::Driver::kCore || array_.dirty().size() > stock_chunks_) return;
  left_to_hdf5_ = Reason::forked;
  move_to_hdf5_cache();
}

void ChunkedIo::move_to_hdf5_cache() noexcept {
  hdf5_has_dirty_chunks_ = true;
  const auto hand_over = [&](engine::DirtyChunk& chunk) {
    return sink_.leave_in_hdf5_cache(chunk.id(), chunk.content().bytes());
  };
  if (array_.dirty().all_of(hand_over)) discard();
}

// Growing commits nothing, unless it makes HDF5 write chunks itself or changes the chunks' numbers.
void ChunkedIo::before_resize(const hsize_t* extent) {
  const layout::Grid& grid = description_.grid;
  bool only_grows = grid.can_number(extent) && !description_.unfiltered_edges && !has_failed();
  for (int d = 0; d < grid.rank(); ++d) only_grows = only_grows && extent[d] >= grid.axis(d).extent;
  if (only_grows) return;
  if (is_dirty()) dataset_.file->writes.note_write();
  commit(*this);
  invalidate();
}

bool ChunkedIo::after_resize(const hsize_t* extent) noexcept {
  layout::Coordinates actual;
  if (extent == nullptr) {
    // HDF5 may have changed the extent before it failed.
    if (!read_extent(actual)) return true;
    extent = actual.data();
  }
  if (!description_.grid.can_number(extent)) return false;
  description_.grid.resize(extent);
  prefetcher_.resized();
  index_.forget_addresses();
  // Early allocation adds chunks, and HDF5 decoded only what was inside the old extent.
  if (description_.allocation == H5D_ALLOC_TIME_EARLY || !array_.format().pipeline.can_decode()) invalidate();
  return true;
}

bool ChunkedIo::read_extent(layout::Coordinates& extent) const {
  const host::Api& h5 = context_.h5();
  const host::ErrorStackGuard error_guard(h5);
  const host::Id space(h5, chunks_.dataset().space());
  return space && host::Dataspace(h5, space.get()).extent(extent.data()) == description_.grid.rank();
}

void ChunkedIo::after_direct_write(const host::DirectWrite& write) noexcept {
  written_directly_ = description_.grid.chunk_at(write.offset);
  if (written_directly_) sink_.displace_last_lookup(*written_directly_);
  if (write.mask != 0) left_to_hdf5_ = Reason::filter;
}

bool ChunkedIo::closed() noexcept {
  written_directly_.reset();
  hdf5_has_dirty_chunks_ = index_is_open_ = false;
  recent_chunks_.clear();
  if (std::exchange(left_to_hdf5_, std::nullopt)) invalidate();
  return true;
}

bool ChunkedIo::reopened() {
  apply_chunk_cache();
  FileWatch::Change change = freshness_.at_reopen();
  // HDF5 may only now have read again what a SWMR writer changed long ago.
  if (change == FileWatch::Change::kNone && chunks_.swmr() == describe::Swmr::kReader)
    change = FileWatch::Change::kPossible;
  if (change != FileWatch::Change::kPossible) return change == FileWatch::Change::kNone;
  notice(change);
  layout::Coordinates extent;
  bool same_extent = read_extent(extent);
  for (int d = 0; same_extent && d < description_.grid.rank(); ++d)
    same_extent = extent[d] == description_.grid.axis(d).extent;
  return same_extent;
}

}  // namespace h5jet::dataset
