#include "layout/box_plan.h"

#include <algorithm>

namespace h5jet::layout {
namespace {

struct Loop {
  std::uint64_t count;
  std::uint64_t chunk_step;
  std::uint64_t memory_step;
};

// Nested loops, the innermost first.
struct Nest {
  int depth = 0;
  std::array<Loop, kMaxRank + 1> loops;
  std::uint64_t chunk_offset = 0;
  std::uint64_t memory_offset = 0;

  void wrap(const Loop& outer) {
    if (outer.count == 1) return;
    if (depth > 0) {
      Loop& inner = loops[depth - 1];
      if (outer.chunk_step == inner.count * inner.chunk_step && outer.memory_step == inner.count * inner.memory_step) {
        inner.count *= outer.count;
        return;
      }
    }
    loops[depth++] = outer;
  }

  // False if the share is empty.
  bool narrow_to(Share share) {
    if (depth == 0) return share.index == 0;
    Loop& outer = loops[depth - 1];
    const std::uint64_t begin = share.begin(outer.count);
    outer.count = share.end(outer.count) - begin;
    chunk_offset += begin * outer.chunk_step;
    memory_offset += begin * outer.memory_step;
    return outer.count > 0;
  }
};

void visit_nest(const Nest& nest, int level, Rows rows, const RowsVisitor& visitor) {
  if (level < 2) {
    visitor(rows);
    return;
  }
  const Loop& loop = nest.loops[level];
  for (std::uint64_t i = 0; i < loop.count; ++i) {
    visit_nest(nest, level - 1, rows, visitor);
    rows.chunk.offset += loop.chunk_step;
    rows.memory.offset += loop.memory_step;
  }
}

}  // namespace

Strides packed_strides(const Box& file, std::uint64_t offset) {
  Strides strides;
  strides.offset = offset;
  std::uint64_t stride = 1;
  for (int d = file.rank - 1; d >= 0; --d) {
    strides.stride[d] = stride;
    stride *= file.count[d];
  }
  return strides;
}

std::optional<Strides> matching_strides(const Box& file, const Box& memory, const Coordinates& extent) {
  Strides strides;
  bool packed = true;
  bool same_shape = true;
  std::uint64_t pitch = 1;
  std::uint64_t selected = 1;
  int partner = file.rank - 1;
  std::fill_n(strides.stride.begin(), file.rank, 0);
  for (int d = memory.rank - 1; d >= 0; pitch *= extent[d--]) {
    strides.offset += memory.start[d] * pitch;
    if (memory.count[d] == 1) continue;
    packed = packed && memory.step[d] * pitch == selected;
    selected *= memory.count[d];
    while (partner >= 0 && file.count[partner] == 1) --partner;
    same_shape = same_shape && partner >= 0 && file.count[partner] == memory.count[d];
    if (same_shape) strides.stride[partner--] = memory.step[d] * pitch;
  }
  if (same_shape) return strides;
  if (packed) return packed_strides(file, strides.offset);
  return std::nullopt;
}

BoxPlan::BoxPlan(const Grid& grid, const Box& box, const Strides& memory) : grid_(grid), box_(box), memory_(memory) {
  for (int d = 0; d < box.rank; ++d) {
    const std::uint64_t chunk = grid.axis(d).chunk;
    first_chunk_[d] = box.start[d] / chunk;
    const bool chunk_each = box.count[d] == 1 || box.step[d] >= chunk;
    chunks_[d] = chunk_each ? box.count[d] : (box.last(d) / chunk) - first_chunk_[d] + 1;
    size_ *= chunks_[d];
  }
}

BoxPlan::Slice BoxPlan::next_slice(int d, std::size_t& index) const {
  if (chunks_[d] == 1) return {.scaled = first_chunk_[d], .first = 0, .count = box_.count[d]};
  const std::uint64_t nth = index % chunks_[d];
  index /= chunks_[d];

  const std::uint64_t chunk = grid_.axis(d).chunk;
  const std::uint64_t start = box_.start[d];
  const std::uint64_t step = box_.step[d];
  if (step >= chunk) return {.scaled = (start + (nth * step)) / chunk, .first = nth, .count = 1};

  const std::uint64_t scaled = first_chunk_[d] + nth;
  const auto positions_before = [&](std::uint64_t element) {
    return step == 1 ? element - start : (element - start + step - 1) / step;
  };
  const std::uint64_t first = nth == 0 ? 0 : positions_before(scaled * chunk);
  const std::uint64_t end = nth + 1 == chunks_[d] ? box_.count[d] : positions_before((scaled + 1) * chunk);
  return {.scaled = scaled, .first = first, .count = end - first};
}

Piece BoxPlan::piece(std::size_t index) const {
  Piece piece{.chunk = 0, .elements = 1};
  for (int d = box_.rank - 1; d >= 0; --d) {
    const Slice slice = next_slice(d, index);
    piece.chunk |= slice.scaled << grid_.axis(d).shift;
    piece.elements *= slice.count;
  }
  return piece;
}

void BoxPlan::visit(std::size_t index, Share share, const RowsVisitor& visitor) const {
  Nest nest;
  nest.memory_offset = memory_.offset;
  for (int d = box_.rank - 1; d >= 0; --d) {
    const Axis& axis = grid_.axis(d);
    const Slice slice = next_slice(d, index);
    nest.chunk_offset += (box_.start[d] + (slice.first * box_.step[d]) - (slice.scaled * axis.chunk)) * axis.stride;
    nest.memory_offset += slice.first * memory_.stride[d];
    nest.wrap({.count = slice.count, .chunk_step = box_.step[d] * axis.stride, .memory_step = memory_.stride[d]});
  }
  if (!nest.narrow_to(share)) return;
  while (nest.depth < 2) nest.loops[nest.depth++] = {.count = 1, .chunk_step = 1, .memory_step = 1};

  const Loop& along = nest.loops[0];
  const Loop& across = nest.loops[1];
  const Rows rows{.length = along.count,
                  .count = across.count,
                  .chunk = {.offset = nest.chunk_offset, .step = along.chunk_step, .row_step = across.chunk_step},
                  .memory = {.offset = nest.memory_offset, .step = along.memory_step, .row_step = across.memory_step}};
  visit_nest(nest, nest.depth - 1, rows, visitor);
}

}  // namespace h5jet::layout
