#include "connector/dataset/chunked/chunk_sink.h"

#include <algorithm>

#include "cache/scratch.h"
#include "connector/dataset/room.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

// One inside the extent if there is any, and otherwise inside maxdims.
std::optional<layout::Coordinates> start_of_another_chunk(const layout::Grid& grid, layout::ChunkId chunk) {
  layout::Coordinates start{};
  if (grid.chunk_at(start.data()) != chunk) return start;
  for (const auto bound : {&layout::Axis::extent, &layout::Axis::maxdim}) {
    for (int d = 0; d < grid.rank(); ++d) {
      if (grid.axis(d).*bound <= grid.axis(d).chunk) continue;
      start[d] = grid.axis(d).chunk;
      return start;
    }
  }
  return std::nullopt;
}

// Makes a chunk the last look-up. H5Dread_chunk first evicts it from HDF5's own cache, even where it then fails because
// the chunk is not allocated.
bool look_up_past_cache(const NativeChunks& chunks, const layout::Coordinates& start) {
  const host::NativeDataset dataset = chunks.dataset();
  const std::optional<std::size_t> size = dataset.chunk_size(start.data());
  if (!size) return false;
  const cache::Scratch stored(chunks.context().cache(), std::max<std::size_t>(*size, 1));
  if (!stored) return false;
  std::uint32_t mask = 0;
  if (dataset.read_chunk(start.data(), stored.bytes(), mask)) return true;
  if (*size == 0) dataset.library.h5.H5Eclear2(H5E_DEFAULT);
  return *size == 0;
}

}  // namespace

bool Hdf5ChunkSink::commit(layout::ChunkId chunk, ConstBytes data, ConstBytes encoded,
                           bool replaces_clear_mask) noexcept {
  if (health_ == Health::kBeyondRepair) return false;
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  index_.forget_addresses();
  chunks_.file().writes.note_write();
  const auto store_chunk = [&] { return store(chunk, data, encoded, replaces_clear_mask); };
  const auto retry = [&] {
    // The chunk may still wait in HDF5's own cache, which a look-up would empty whether or not it can store it.
    if (!chunks_.dataset().store_cached_chunks()) return false;
    if (chunks_.swmr() == describe::Swmr::kWriter) return forget_unindexed_place(chunk) && store_chunk();
    return store_chunk() && enter_in_index(chunk);
  };
  const bool stored = health_ == Health::kUnindexed ? retry() : store_chunk();
  if (stored) {
    health_ = Health::kSound;
    if (last_commits_[0] != chunk) last_commits_ = {chunk, last_commits_[0]};
  } else {
    keep_cause();
    chunks_.file().writes.note_failure();
  }
  index_.set_suspended(health_ != Health::kSound);
  return stored;
}

bool Hdf5ChunkSink::store(layout::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool replaces_clear_mask) {
  const std::optional<Record> old = replaces_clear_mask && !encoded.empty() ? Record{.mask = 0} : look_up(chunk);
  if (!old) return false;
  health_ = Health::kUnindexed;
  if (!encoded.empty() && old->mask == 0U) return chunks_.write_stored(chunk, encoded, 0);

  // A chunk that is too large for HDF5's own cache leaves no record of its new place, and another try would free the
  // old one a second time.
  if (!chunks_.write_decoded(chunk, data)) {
    health_ = Health::kBeyondRepair;
    return false;
  }
  if (!chunks_.dataset().store_cached_chunks()) return false;
  if (old->size == 0 || !old->mask) return true;

  // HDF5 leaves the index alone if the size is the same, even if it skipped other filters this time. The chunk would
  // be unreadable once the last look-up, which has the new mask, is forgotten. To a SWMR reader it is already,
  // so the padded chunk of the repair does no harm.
  const std::optional<Record> stored = look_up(chunk);
  return stored && (stored->size != old->size || stored->mask == old->mask || enter_in_index(chunk));
}

std::optional<Hdf5ChunkSink::Record> Hdf5ChunkSink::look_up(layout::ChunkId chunk) {
  const std::optional<std::size_t> size = chunks_.stored_size(chunk);
  if (!size) return std::nullopt;
  std::uint32_t mask = 0;
  if (*size > 0) {
    const cache::Scratch stored(chunks_.context().cache(), *size);
    if (!stored) return Record{.size = *size};
    if (!chunks_.read_stored(chunk, stored.bytes(), mask)) return std::nullopt;
  }
  return Record{.size = *size, .mask = mask};
}

// HDF5 updates the index only when a chunk's size changes, and a second try finds its place already allocated at the
// same size. So this writes the chunk one byte longer, and then as it should be.
bool Hdf5ChunkSink::enter_in_index(layout::ChunkId chunk) {
  const std::optional<std::size_t> size = chunks_.stored_size(chunk);
  if (!size) return false;
  const cache::Scratch padded(chunks_.context().cache(), *size + 1);
  if (!padded) return false;
  padded.bytes().back() = std::byte{0};
  const Bytes stored = padded.bytes().first(*size);
  std::uint32_t mask = 0;
  return chunks_.read_stored(chunk, stored, mask) && chunks_.write_stored(chunk, padded.bytes(), mask) &&
         chunks_.write_stored(chunk, stored, mask);
}

// A SWMR reader could meet the padded chunk of `enter_in_index`. So this makes HDF5 forget the place that the failed
// write allocated, both in its chunk cache and in the last look-up, and the next write starts again from the index.
bool Hdf5ChunkSink::forget_unindexed_place(layout::ChunkId chunk) {
  const layout::Grid& grid = chunks_.description().grid;
  const std::optional<layout::Coordinates> other = start_of_another_chunk(grid, chunk);
  if (!other || !look_up_past_cache(chunks_, grid.box_of(chunk).start)) return false;
  return look_up_past_cache(chunks_, *other);
}

bool Hdf5ChunkSink::has_room(std::size_t waiting_bytes) noexcept {
  const DiskRoom::Verdict verdict =
      room_in(chunks_.dataset(), chunks_.file(), waiting_bytes, chunks_.description().chunk_bytes());
  room_is_known_ = verdict != DiskRoom::Verdict::kUnknown;
  return verdict != DiskRoom::Verdict::kShort;
}

std::size_t Hdf5ChunkSink::replaced_size(layout::ChunkId chunk) noexcept {
  if (health_ != Health::kSound) return 0;
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  return chunks_.stored_size(chunk).value_or(0);
}

bool Hdf5ChunkSink::is_stored_edge(layout::ChunkId chunk) noexcept {
  const layout::Grid& grid = chunks_.description().grid;
  return grid.elements_inside_extent(chunk) < grid.chunk_elements() && replaced_size(chunk) > 0;
}

bool Hdf5ChunkSink::leave_in_hdf5_cache(layout::ChunkId chunk, ConstBytes data) noexcept {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  return health_ == Health::kSound && chunks_.write_decoded(chunk, data);
}

void Hdf5ChunkSink::displace_last_lookup(layout::ChunkId chunk) noexcept {
  const std::optional<layout::ChunkId> other = last_commits_[last_commits_[0] == chunk ? 1 : 0];
  if (!other || health_ != Health::kSound) return;
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  look_up(*other);
}

bool Hdf5ChunkSink::has_clear_mask(layout::ChunkId chunk) {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  const std::optional<Record> record = look_up(chunk);
  return record && record->mask == 0U;
}

void Hdf5ChunkSink::keep_cause() noexcept {
  try {
    cause_ = host::innermost_error(chunks_.context().h5());
  } catch (const std::bad_alloc&) {
    cause_.clear();
  }
}

std::string Hdf5ChunkSink::failure() const {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  const host::Object object = chunks_.dataset().object();
  const std::string path = object.path();
  return "h5jet could not store a chunk of " + (path.empty() ? "an unnamed dataset" : "dataset \"" + path + "\"") +
         " in \"" + object.file_name() + "\": " + (cause_.empty() ? "out of memory" : cause_);
}

}  // namespace h5jet::dataset
