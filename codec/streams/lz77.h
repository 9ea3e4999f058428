// LZF and BloscLZ, two dialects of one byte-oriented format.
//
// A control byte below 32 starts that many literals plus one. Otherwise it starts a match: its top three bits are the
// length minus two, where 7 means that a further byte adds to it; its low five bits and the next byte are the
// distance minus one. BloscLZ lets length bytes of 255 continue, and uses the largest distance as an escape for two
// more distance bytes.
//
// They are implemented here because liblzf's output depends on uninitialised memory, and Blosc does not export its
// dialect.
#pragma once

#include <cstdint>

#include "codec/filter.h"

namespace h5jet::codec::lz77 {

enum class Dialect : std::uint8_t { kLzf, kBloscLz };

inline constexpr std::size_t kMaxLiterals = 32;
inline constexpr std::size_t kLengthShift = 5;
inline constexpr std::size_t kLengthBias = 2;
inline constexpr std::size_t kLongLength = 7;
inline constexpr std::size_t kWindow = 8192;

template <Dialect kDialect>
Written decode(ConstBytes in, Bytes out) noexcept;

}  // namespace h5jet::codec::lz77
