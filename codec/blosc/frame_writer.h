// Writes the headers and the trailer of a Blosc2 frame of one chunk, field for field as the registered filter does.
#pragma once

#include "codec/blosc/compressor.h"
#include "codec/blosc/frame.h"

namespace h5jet::codec::blosc {

// How a frame's chunk is compressed.
struct Settings {
  Compressor compressor = Compressor::kBloscLz;
  unsigned level = 0;
  Shuffle shuffle = Shuffle::kNone;
  std::size_t element_size = 1;  // 1 to 255
};

// How it is cut into blocks.
struct Blocking {
  std::size_t block_bytes = 0;
  std::size_t plain_bytes = 0;  // with any padding
  std::optional<Tiling> tiling;

  [[nodiscard]] std::size_t blocks() const noexcept { return divide_up(plain_bytes, block_bytes); }
};

inline constexpr std::size_t kBlosc2HeaderBytes = 2 * kHeaderBytes;

// More than a frame of any rank adds to its chunk.
inline constexpr std::size_t kMaxFrameOverhead = 512;

// `chunk` is the whole chunk, which begins with the header.
void write_chunk_header(const Settings& settings, const Blocking& blocking, unsigned flags, Bytes chunk) noexcept;

// Where the chunk begins in its frame.
std::size_t chunk_offset(const Settings& settings, const Blocking& blocking) noexcept;

// Writes the frame around a chunk of `stored_bytes` that is in its place, and gives the frame's size. A chunk of no
// bytes stands for one of zeros.
std::size_t write_frame(const Settings& settings, const Blocking& blocking, std::size_t stored_bytes,
                        Bytes out) noexcept;

}  // namespace h5jet::codec::blosc
