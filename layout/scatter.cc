#include "layout/scatter.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/prefetch.h"
#include "layout/tiles.h"

namespace h5jet::layout {
namespace {

// Below this many elements in a row, a call for each row costs more than walking down the columns.
constexpr std::uint64_t kShortRow = 4;

void copy_rows(const record::Conversion& conversion, const Rows& rows, const std::byte* source, Placement from,
               std::byte* target, Placement to) {
  const std::size_t source_size = conversion.source_size();
  const std::size_t target_size = conversion.target_size();
  source += from.offset * source_size;
  target += to.offset * target_size;
  std::uint64_t length = rows.length;
  std::uint64_t count = rows.count;
  if (length < kShortRow && count > length) {
    std::swap(length, count);
    std::swap(from.step, from.row_step);
    std::swap(to.step, to.row_step);
  }
  const bool plain = conversion.is_identity() && from.step == 1 && to.step == 1;
  const RowPrefetcher sources(source, length * from.step * source_size, from.row_step * source_size, count);
  const RowPrefetcher targets(target, length * to.step * target_size, to.row_step * target_size, count);
  for (std::uint64_t row = 0; row < count; ++row) {
    sources.before_row(row);
    targets.before_row(row);
    const std::byte* in = source + (row * from.row_step * source_size);
    std::byte* out = target + (row * to.row_step * target_size);
    if (plain) {
      std::memcpy(out, in, length * source_size);
    } else {
      conversion.apply(in, from.step * source_size, out, to.step * target_size, length);
    }
  }
}

// The same pairs of elements, with the chunk and the buffer in each other's place.
Stack mirrored(Stack stack) {
  std::swap(stack.rows.chunk, stack.rows.memory);
  std::swap(stack.chunk_step, stack.memory_step);
  return stack;
}

Stack with_packed_memory(const Stack& stack) { return mirrored(with_packed_chunk(mirrored(stack))); }

void copy_short_rows(const Stack& stack, std::size_t size, const std::byte* chunk, std::byte* memory) {
  const Rows& rows = stack.rows;
  record::copy_nested(chunk + (rows.chunk.offset * size), memory + (rows.memory.offset * size), size,
                      {.along = {rows.length, rows.chunk.step * size, rows.memory.step * size},
                       .rows = {rows.count, rows.chunk.row_step * size, rows.memory.row_step * size},
                       .layers = {stack.layers, stack.chunk_step * size, stack.memory_step * size}});
}

// Converts one long row of a tile's elements. A side that is not packed already goes through a copy that is.
void convert_tile(const Stack& stack, const record::Conversion& conversion, const std::byte* chunk, std::byte* memory) {
  const std::size_t source_size = conversion.source_size();
  const std::size_t target_size = conversion.target_size();
  alignas(kCacheLine) Tile sources;
  alignas(kCacheLine) Tile targets;
  const bool packs = !is_packed_in_chunk(stack);
  const bool unpacks = !is_packed_in_chunk(mirrored(stack));
  if (packs) copy_short_rows(with_packed_memory(stack), source_size, chunk, sources.data());
  conversion.apply(packs ? sources.data() : chunk + (stack.rows.chunk.offset * source_size), source_size,
                   unpacks ? targets.data() : memory + (stack.rows.memory.offset * target_size), target_size,
                   stack.elements());
  if (unpacks) copy_short_rows(with_packed_chunk(stack), target_size, targets.data(), memory);
}

}  // namespace

void scatter(const Rows& rows, const record::Conversion& conversion, const std::byte* chunk, std::byte* memory) {
  copy_rows(conversion, rows, chunk, rows.chunk, memory, rows.memory);
}

void scatter(const Stack& stack, const record::Conversion& conversion, const std::byte* chunk, std::byte* memory) {
  const std::size_t size = std::max(conversion.source_size(), conversion.target_size());
  if (!has_short_rows(stack, size) || !conversion.writes_whole_target()) {
    stack.for_each_layer([&](const Rows& rows) { scatter(rows, conversion, chunk, memory); });
  } else if (conversion.is_identity()) {
    copy_short_rows(stack, size, chunk, memory);
  } else {
    for_each_tile(stack, size, [&](const Stack& tile) { convert_tile(tile, conversion, chunk, memory); });
  }
}

void gather(const Part& part, const record::Conversion& conversion, const std::byte* memory, std::byte* chunk) {
  part.visit_stacks([&](const Stack& stack) { scatter(mirrored(stack), conversion, memory, chunk); });
}

void scatter_repeated(const Part& part, const record::Conversion& conversion, const std::byte* element,
                      std::byte* memory) {
  part.visit_stacks([&](Stack stack) {
    stack.rows.chunk = {.offset = 0, .step = 0, .row_step = 0};
    stack.chunk_step = 0;
    scatter(stack, conversion, element, memory);
  });
}

}  // namespace h5jet::layout
