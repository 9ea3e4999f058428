#include "connector/dataset/raw/block_index.h"

namespace h5jet::dataset {

template <typename FindChunk>
std::optional<engine::ChunkLocation> BlockIndex::locate_with(layout::ChunkId block, const FindChunk& find_chunk) const {
  const layout::BlockGrid::Place place = blocks_.place_of(block);
  std::optional<std::uint64_t> start = description_.contiguous_offset;
  if (!start) {
    const std::optional<engine::ChunkLocation> chunk = find_chunk(place.chunk);
    if (!chunk || chunk->size == 0) return chunk;
    if (chunk->size != description_.chunk_bytes() || !chunk->offset) return std::nullopt;
    start = chunk->offset;
  }
  return engine::ChunkLocation{.size = place.elements.length * description_.element_size,
                               .offset = *start + (place.elements.start * description_.element_size)};
}

std::optional<engine::ChunkLocation> BlockIndex::locate(layout::ChunkId block, const engine::Upcoming& upcoming) {
  return locate_with(block, [&](layout::ChunkId chunk) { return table_.find(chunk, upcoming.count()); });
}

std::optional<engine::ChunkLocation> BlockIndex::locate_for_prefetch(layout::ChunkId block,
                                                                     const engine::Upcoming& /*upcoming*/) {
  return locate_with(block, [&](layout::ChunkId chunk) { return table_.find_for_prefetch(chunk); });
}

}  // namespace h5jet::dataset
