#include <algorithm>
#include <cstring>

#include "codec/blosc/frame.h"

namespace h5jet::codec::blosc {
namespace {

// Steps through the first `rank` axes in row-major order. False after the last position.
bool advance(Dimensions& position, const Dimensions& limit, std::size_t rank) {
  for (std::size_t axis = rank; axis-- > 0;) {
    if (++position[axis] < limit[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

// The part of a block that lies inside the array.
Dimensions extent_of(const Tiling& tiling, const Dimensions& tile) {
  Dimensions extent{};
  for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
    extent[axis] = std::min(tiling.block[axis], tiling.shape[axis] - (tile[axis] * tiling.block[axis]));
  }
  return extent;
}

// Calls `copy(in_block, in_array, size)`, all in bytes, for each row of that part.
template <typename Copy>
void for_each_row(const Tiling& tiling, std::size_t element_size, const Dimensions& tile, const Copy& copy) {
  const Dimensions extent = extent_of(tiling, tile);
  const std::size_t last = tiling.rank - 1;
  Dimensions row{};
  do {
    std::size_t in_block = 0;
    std::size_t in_array = 0;
    for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
      in_block = (in_block * tiling.block[axis]) + row[axis];
      in_array = (in_array * tiling.shape[axis]) + (tile[axis] * tiling.block[axis]) + row[axis];
    }
    copy(in_block * element_size, in_array * element_size, extent[last] * element_size);
  } while (advance(row, extent, last));
}

}  // namespace

// The axes take turns to double, the last first, for as long as any can.
Tiling choose_tiling(std::span<const std::size_t> shape, std::size_t elements) noexcept {
  Tiling tiling{.rank = shape.size()};
  std::size_t volume = 1;
  for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
    tiling.shape[axis] = shape[axis];
    tiling.block[axis] = std::min<std::size_t>(shape[axis], 2);
    volume *= tiling.block[axis];
  }
  for (std::size_t before = 0; volume != before;) {
    before = volume;
    for (std::size_t axis = tiling.rank; axis-- > 0;) {
      const std::size_t length = std::min(2 * tiling.block[axis], shape[axis]);
      const std::size_t grown = volume / tiling.block[axis] * length;
      if (grown > elements) continue;
      tiling.block[axis] = length;
      volume = grown;
    }
  }
  return tiling;
}

void extract_tile(const Tiling& tiling, std::size_t element_size, std::size_t index, ConstBytes array,
                  Bytes block) noexcept {
  Dimensions tile{};
  for (std::size_t axis = tiling.rank; axis-- > 0;) {
    const std::size_t tiles = divide_up(tiling.shape[axis], tiling.block[axis]);
    tile[axis] = index % tiles;
    index /= tiles;
  }
  if (extent_of(tiling, tile) != tiling.block) std::ranges::fill(block, std::byte{0});
  for_each_row(tiling, element_size, tile, [&](std::size_t in_block, std::size_t in_array, std::size_t size) {
    std::memcpy(&block[in_block], &array[in_array], size);
  });
}

Written decode_tiled(const Frame& frame, const Tiling& tiling, Bytes out, Bytes work) noexcept {
  std::size_t size = frame.element_size;
  std::size_t block_bytes = frame.element_size;
  std::size_t blocks = 1;
  Dimensions tiles{};
  for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
    if (tiling.shape[axis] > out.size() / size) return {};
    tiles[axis] = divide_up(tiling.shape[axis], tiling.block[axis]);
    size *= tiling.shape[axis];
    block_bytes *= tiling.block[axis];
    blocks *= tiles[axis];
  }
  if (block_bytes != frame.block_bytes || blocks * block_bytes != frame.plain_bytes) return {};
  if (!frame.chunk) {
    std::ranges::fill(out.first(size), std::byte{0});
    return size;
  }
  if (frame.chunk->block_bytes() != block_bytes || 2 * block_bytes > work.size()) return {};
  if (blocks == 1) return frame.chunk->decode(out, work);

  const Bytes block = work.first(block_bytes);
  Dimensions tile{};
  for (std::size_t index = 0; index < blocks; ++index, advance(tile, tiles, tiling.rank)) {
    if (!frame.chunk->decode_block(index, block, work.subspan(block_bytes))) return {};
    for_each_row(tiling, frame.element_size, tile, [&](std::size_t in_block, std::size_t in_array, std::size_t bytes) {
      std::memcpy(&out[in_array], &block[in_block], bytes);
    });
  }
  return size;
}

}  // namespace h5jet::codec::blosc
