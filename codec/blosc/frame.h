// Blosc2's contiguous frame, as the HDF5 filter writes it: a header, one chunk, an index and a trailer.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "codec/blosc/chunk.h"

namespace h5jet::codec::blosc {

inline constexpr unsigned kArrayTag = 0x90;  // MessagePack's, to which the length is added
inline constexpr std::size_t kFilterFieldBytes = 16;
inline constexpr std::size_t kFingerprintBytes = 16;

// In the index, this stands for a chunk of zeros that is not stored.
inline constexpr std::uint64_t kOffsetOfZeros = std::uint64_t{0x81} << 56U;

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

// The registered filter's blocks for an array: near to cubes, and of at most `elements` unless that is under two along
// each axis.
Tiling choose_tiling(std::span<const std::size_t> shape, std::size_t elements) noexcept;

// Copies one block out of the array, and pads it with zeros.
void extract_tile(const Tiling& tiling, std::size_t element_size, std::size_t index, ConstBytes array,
                  Bytes block) noexcept;

// Undoes the frame's tiling. `work` holds two blocks.
Written decode_tiled(const Frame& frame, const Tiling& tiling, Bytes out, Bytes work) noexcept;

}  // namespace h5jet::codec::blosc
