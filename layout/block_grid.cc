#include "layout/block_grid.h"

#include <algorithm>

namespace h5jet::layout {
namespace {

constexpr std::uint64_t kSmallestShare = 8;  // a block may be this many times smaller than aimed at

// About `wanted`, and such that no block crosses from one chunk into the next.
std::uint64_t block_length(const Axis& axis, std::uint64_t wanted) {
  if (axis.chunks() <= 1) return wanted;
  for (std::uint64_t length = wanted; length * kSmallestShare >= wanted && length > 0; --length) {
    if (axis.chunk % length == 0) return length;
  }
  std::uint64_t parts = axis.chunk / wanted;
  while (axis.chunk % parts != 0) --parts;
  return axis.chunk / parts;
}

Grid cut_into_blocks(const Grid& chunks, std::size_t element_size) {
  const std::uint64_t wanted = std::max<std::uint64_t>(BlockGrid::kBlockBytes / element_size, 1);
  if (chunks.chunk_elements() <= 2 * wanted) return chunks;
  std::vector<Axis> axes;
  for (int d = 0; d < chunks.rank(); ++d) {
    const Axis& axis = chunks.axis(d);
    const std::uint64_t fitting = std::max<std::uint64_t>(wanted / axis.stride, 1);
    const std::uint64_t length = axis.chunk <= fitting ? axis.chunk : block_length(axis, fitting);
    axes.push_back({.extent = axis.extent, .maxdim = axis.extent, .chunk = length});
  }
  return Grid::make(std::move(axes)).value_or(chunks);
}

}  // namespace

BlockGrid::BlockGrid(const Grid& chunks, std::size_t element_size)
    : chunks_(chunks), blocks_(cut_into_blocks(chunks, element_size)) {}

BlockGrid::Place BlockGrid::place_of(ChunkId block) const {
  Place place{.elements = {.length = 1}};
  for (int d = 0; d < blocks_.rank(); ++d) {
    const Axis& small = blocks_.axis(d);
    const Axis& large = chunks_.axis(d);
    const std::uint64_t first = small.scaled(block) * small.chunk;
    const std::uint64_t inside = first % large.chunk;
    place.chunk |= (first / large.chunk) << large.shift;
    place.elements.start += inside * large.stride;
    place.elements.length *= std::min(small.chunk, large.chunk - inside);
  }
  return place;
}

}  // namespace h5jet::layout
