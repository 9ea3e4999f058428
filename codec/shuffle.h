// HDF5's byte shuffle: byte b of element i moves to position i of plane b.
#pragma once

#include <cstddef>

#include "base/bytes.h"

namespace h5jet::codec {

// Equally spaced rows of elements inside a shuffled buffer, and where they go.
struct UnshuffleRows {
  std::size_t first = 0;   // first element of the first row
  std::size_t length = 0;  // elements in a row
  std::size_t rows = 1;
  std::size_t row_step = 0;    // elements from one row's start to the next
  std::size_t out_stride = 0;  // bytes from one output row's start to the next
};

// Rebuilds the rows from `planes`, which holds `element_size` planes of `elements` bytes. Writes only the rows.
void unshuffle(const std::byte* planes, std::size_t elements, std::size_t element_size, const UnshuffleRows& rows,
               std::byte* out) noexcept;

void shuffle(const std::byte* in, std::size_t elements, std::size_t element_size, std::byte* planes) noexcept;

// The same for a whole buffer. Bytes after the last whole element stay where they are.
void unshuffle_buffer(ConstBytes in, std::size_t element_size, std::byte* out) noexcept;
void shuffle_buffer(ConstBytes in, std::size_t element_size, std::byte* out) noexcept;

}  // namespace h5jet::codec
