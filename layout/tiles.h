// Stacks of short rows. A call for each such row costs more than its copy, so many rows are handled at once, in a tile
// that stays in the first-level cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "base/bytes.h"
#include "layout/plan.h"

namespace h5jet::layout {

using Tile = std::array<std::byte, 8 * kKiB>;

// If so, a row fits in a tile.
inline bool has_short_rows(const Stack& stack, std::size_t element_size) {
  constexpr std::uint64_t kLongest = 32;
  constexpr std::size_t kLongestBytes = 2 * kCacheLine;
  return stack.rows.count > 1 && stack.rows.length <= kLongest && stack.rows.length * element_size <= kLongestBytes;
}

// Cuts a stack of short rows into stacks that each fit in a tile.
template <typename Visitor>
void for_each_tile(const Stack& stack, std::size_t element_size, const Visitor& visitor) {
  const Rows& rows = stack.rows;
  const std::uint64_t rows_that_fit = sizeof(Tile) / (rows.length * element_size);
  const std::uint64_t count = std::min(rows.count, rows_that_fit);
  const std::uint64_t layers = rows_that_fit / count;
  Stack part = stack;
  for (std::uint64_t layer = 0; layer < stack.layers; layer += layers) {
    part.layers = std::min(layers, stack.layers - layer);
    for (std::uint64_t row = 0; row < rows.count; row += count) {
      part.rows.count = std::min(count, rows.count - row);
      part.rows.chunk.offset = rows.chunk.offset + (layer * stack.chunk_step) + (row * rows.chunk.row_step);
      part.rows.memory.offset = rows.memory.offset + (layer * stack.memory_step) + (row * rows.memory.row_step);
      visitor(part);
    }
  }
}

// The same stack, with a packed tile in place of the chunk.
inline Stack with_packed_chunk(Stack stack) {
  stack.rows.chunk = {.offset = 0, .step = 1, .row_step = stack.rows.length};
  stack.chunk_step = stack.rows.length * stack.rows.count;
  return stack;
}

// Whether the stack's elements are consecutive in the chunk.
inline bool is_packed_in_chunk(const Stack& stack) {
  const Rows& rows = stack.rows;
  return rows.chunk.step == 1 && (rows.count == 1 || rows.chunk.row_step == rows.length) &&
         (stack.layers == 1 || stack.chunk_step == rows.length * rows.count);
}

}  // namespace h5jet::layout
