// Blosc2's contiguous frame, as the HDF5 filter writes it: a header, one chunk, an index and a trailer.
#pragma once

#include <array>
#include <optional>

#include "codec/blosc/chunk.h"

namespace h5jet::codec::blosc {

inline constexpr std::size_t kMaxRank = 8;
using Dimensions = std::array<std::size_t, kMaxRank>;

// An array that is stored as blocks of one shape, in row-major order and padded at the edges (b2nd).
struct Tiling {
  std::size_t rank = 0;
  Dimensions shape{};
  Dimensions block{};  // between 1 and the shape
};

struct Frame {
  std::size_t element_size = 0;
  std::size_t block_bytes = 0;
  std::size_t plain_bytes = 0;  // with any padding
  std::optional<Chunk> chunk;   // absent if every byte is zero
  std::optional<Tiling> tiling;

  // Empty if the frame is bad, or holds more than one chunk or metadata other than a tiling.
  static std::optional<Frame> parse(ConstBytes in) noexcept;
};

// Undoes the frame's tiling. `work` holds two blocks.
Written decode_tiled(const Frame& frame, const Tiling& tiling, Bytes out, Bytes work) noexcept;

}  // namespace h5jet::codec::blosc
