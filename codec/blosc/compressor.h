// The compressors that Blosc and Blosc2 share, and what their levels mean. Levels and block sizes mean what they do to
// the registered filters, so that files come out the same size.
#pragma once

#include "codec/blosc/chunk.h"

namespace h5jet::codec::blosc {

// Numbered as in the filters' parameters.
enum class Compressor : std::uint8_t { kBloscLz, kLz4, kLz4Hc, kSnappy, kZlib, kZstd };

inline constexpr unsigned kMaxLevel = 9;

const Stream& stream_of(Compressor compressor) noexcept;

// The level on that stream's own scale.
int stream_level(Compressor compressor, unsigned level, Generation generation) noexcept;

// The bits of a chunk's flags that name the compressor.
unsigned format_flags(Compressor compressor) noexcept;

// The size of a block that is compressed as one stream.
std::size_t unsplit_block_bytes(Compressor compressor, unsigned level) noexcept;

}  // namespace h5jet::codec::blosc
