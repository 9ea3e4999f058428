#include "connector/dataset/chunked/chunk_index.h"

#include <algorithm>

#include "cache/scratch.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {

// Under H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS an edge chunk skips every filter, and yet has a clear mask.
std::uint32_t Hdf5ChunkIndex::true_mask(layout::ChunkId chunk, std::uint32_t stored_mask) const {
  const describe::Dataset& description = chunks_.description();
  const bool unfiltered = description.unfiltered_edges &&
                          description.grid.elements_inside_extent(chunk) < description.grid.chunk_elements();
  return unfiltered ? ~std::uint32_t{0} : stored_mask;
}

std::optional<engine::ChunkLocation> Hdf5ChunkIndex::locate(layout::ChunkId chunk, const engine::Upcoming& upcoming) {
  just_located_.reset();
  if (suspended_) return std::nullopt;
  if (std::optional<engine::ChunkLocation> location =
          is_swmr_reader() ? std::nullopt : table_.find(chunk, upcoming.count())) {
    location->mask = true_mask(chunk, location->mask);
    if (location->size > 0) ++chunks_read_;
    return location;
  }
  prefetcher_.before_lookup(chunk, upcoming);
  const std::optional<std::size_t> size = chunks_.stored_size(chunk);
  if (!size) return std::nullopt;
  just_located_ = {chunk, *size};
  return engine::ChunkLocation{.size = *size};
}

std::optional<engine::ChunkLocation> Hdf5ChunkIndex::locate_for_prefetch(layout::ChunkId chunk,
                                                                         const engine::Upcoming& upcoming) {
  if (suspended_) return std::nullopt;
  std::optional<engine::ChunkLocation> location = is_swmr_reader() ? std::nullopt : table_.find_for_prefetch(chunk);
  if (location) {
    location->mask = true_mask(chunk, location->mask);
  } else {
    prefetcher_.expect(chunk, upcoming);
  }
  return location;
}

bool Hdf5ChunkIndex::read_stored(layout::ChunkId chunk, Bytes stored, std::uint32_t& mask) {
  // H5Dread_chunk takes no size with its buffer in HDF5 1.14, and a commit may have come between `locate` and here.
  const bool size_is_known = std::exchange(just_located_, std::nullopt) == std::pair(chunk, stored.size());
  if (suspended_ || (!size_is_known && chunks_.stored_size(chunk) != stored.size())) return false;
  if (!(is_swmr_reader() ? read_growing(chunk, stored, mask) : chunks_.read_stored(chunk, stored, mask))) return false;
  ++chunks_read_;
  mask = true_mask(chunk, mask);
  return true;
}

// For a chunk that a native read has left in HDF5's own cache, H5Dget_chunk_storage_size gives the size that it had
// then, while H5Dread_chunk asks the index again, and HDF5 1.14 fills the buffer with whatever a SWMR writer has stored
// since. So this leaves room for a chunk that its filters have expanded, and fails if the size was not the right one.
bool Hdf5ChunkIndex::read_growing(layout::ChunkId chunk, Bytes stored, std::uint32_t& mask) const {
  const std::size_t plain = std::max(stored.size(), chunks_.description().chunk_bytes());
  const cache::Scratch roomy(chunks_.context().cache(), plain + (plain / 4) + (4 * kKiB));
  if (!roomy) return false;
  const Bytes read = roomy.bytes().first(stored.size());
  if (!chunks_.read_stored(chunk, read, mask) || chunks_.stored_size(chunk) != stored.size()) return false;
  std::ranges::copy(read, stored.begin());
  return true;
}

bool Hdf5ChunkIndex::read_decoded(layout::ChunkId chunk, Bytes data) {
  const host::ErrorStackGuard error_guard(chunks_.context().h5());
  return chunks_.read_decoded(chunk, data);
}

void Hdf5ChunkIndex::forget_addresses() noexcept {
  table_.drop();
  prefetcher_.forget();
  just_located_.reset();
}

}  // namespace h5jet::dataset
