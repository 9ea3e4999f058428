// Copies of strided elements, chosen once for their size.
#pragma once

#include <cstddef>

namespace h5jet::record {

// Strides are in bytes, and `size` is the one for which the function was chosen.
using Copy = void (*)(const std::byte* source, std::size_t source_stride, std::byte* target, std::size_t target_stride,
                      std::size_t count, std::size_t size) noexcept;

Copy plain_copy(std::size_t size) noexcept;

// Reverses the bytes of each element, whose size is 1, 2, 4 or 8.
Copy reversing_copy(std::size_t size) noexcept;

// Three nested loops, with strides in bytes.
struct NestedLoops {
  struct Loop {
    std::size_t count = 1;
    std::size_t source_stride = 0;
    std::size_t target_stride = 0;
  };
  Loop along;  // the innermost
  Loop rows;
  Loop layers;
};

// Copies elements of `size` bytes. It is for many short rows, which it prefetches on the side where they lie apart.
void copy_nested(const std::byte* source, std::byte* target, std::size_t size, NestedLoops loops) noexcept;

}  // namespace h5jet::record
