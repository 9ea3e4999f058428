// zlib streams.
#pragma once

#include "codec/filter.h"

namespace h5jet::codec {

inline constexpr unsigned kMaxZlibLevel = 9;

// Ignores bytes after the end of the stream, as zlib does.
Written zlib_decode(ConstBytes in, Bytes out) noexcept;

// `level` is on zlib's scale. Fails if the stream would not fit `out`.
Written zlib_encode(ConstBytes in, Bytes out, unsigned level) noexcept;

std::size_t zlib_bound(std::size_t plain_bytes) noexcept;
std::size_t zlib_context_bytes(Direction direction) noexcept;

}  // namespace h5jet::codec
