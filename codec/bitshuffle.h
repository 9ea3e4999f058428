// The bit shuffle: bit j of byte b of element i moves to bit i of row 8b + j.
#pragma once

#include "base/bytes.h"

namespace h5jet::codec {

// Only whole groups of this many elements are shuffled. What is left over stays where it is.
inline constexpr std::size_t kBitshuffleGroup = 8;

// `out` and `work` are as long as `in`, and `out` may be `in`.
void bitshuffle(ConstBytes in, std::size_t element_size, std::byte* out, std::byte* work) noexcept;
void bitunshuffle(ConstBytes in, std::size_t element_size, std::byte* out, std::byte* work) noexcept;

}  // namespace h5jet::codec
