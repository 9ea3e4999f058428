#include "connector/dataset/raw/block_index.h"

#include <algorithm>

namespace h5jet::dataset {
namespace {

// The chunks that a plan's blocks are in, after that of its first block.
class PlannedChunks final : public engine::Upcoming {
 public:
  PlannedChunks(const layout::BlockGrid& blocks, const layout::Plan& plan) : blocks_(blocks), plan_(plan) {}

  [[nodiscard]] layout::ChunkId chunk_of(std::size_t piece) const {
    return blocks_.place_of(plan_.piece(piece).chunk).chunk;
  }
  [[nodiscard]] std::size_t count() const override { return plan_.size() - 1; }
  [[nodiscard]] std::vector<layout::ChunkId> list(std::size_t most) const override {
    std::vector<layout::ChunkId> chunks;
    const layout::ChunkId first = chunk_of(0);
    for (std::size_t i = 1; i < plan_.size() && chunks.size() < most; ++i) {
      const layout::ChunkId chunk = chunk_of(i);
      if (chunk != first && std::ranges::find(chunks, chunk) == chunks.end()) chunks.push_back(chunk);
    }
    return chunks;
  }

 private:
  const layout::BlockGrid& blocks_;
  const layout::Plan& plan_;
};

}  // namespace

void BlockIndex::before_native_read(const layout::Plan& plan, std::size_t cache_bytes) {
  // HDF5 reads a chunk whole only if it fits into its cache.
  if (description_.contiguous_offset || description_.chunk_bytes() > cache_bytes || plan.size() < 2) return;
  const PlannedChunks chunks(blocks_, plan);
  prefetcher_.before_lookup(chunks.chunk_of(0), chunks);
}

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
