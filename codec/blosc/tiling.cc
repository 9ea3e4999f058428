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

// Copies the part of a block that lies inside the array.
void place(const Tiling& tiling, std::size_t element_size, const Dimensions& tile, ConstBytes block, Bytes out) {
  Dimensions extent{};
  for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
    extent[axis] = std::min(tiling.block[axis], tiling.shape[axis] - (tile[axis] * tiling.block[axis]));
  }
  const std::size_t last = tiling.rank - 1;
  Dimensions row{};
  do {
    std::size_t from = 0;
    std::size_t to = 0;
    for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
      from = (from * tiling.block[axis]) + row[axis];
      to = (to * tiling.shape[axis]) + (tile[axis] * tiling.block[axis]) + row[axis];
    }
    std::memcpy(&out[to * element_size], &block[from * element_size], extent[last] * element_size);
  } while (advance(row, extent, last));
}

}  // namespace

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
    place(tiling, frame.element_size, tile, block, out);
  }
  return size;
}

}  // namespace h5jet::codec::blosc
