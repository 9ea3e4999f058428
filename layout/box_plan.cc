#include "layout/box_plan.h"

#include <algorithm>

#include "layout/nest.h"

namespace h5jet::layout {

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

template <typename Visitor>
void BoxPlan::visit_nest(std::size_t index, Share share, const Visitor& visitor) const {
  Nest nest;
  nest.advance(0, memory_.offset);
  for (int d = box_.rank - 1; d >= 0; --d) {
    const Axis& axis = grid_.axis(d);
    const Slice slice = next_slice(d, index);
    const std::uint64_t start = box_.start[d] + (slice.first * box_.step[d]) - (slice.scaled * axis.chunk);
    nest.advance(start * axis.stride, slice.first * memory_.stride[d]);
    nest.wrap({.count = slice.count, .chunk_step = box_.step[d] * axis.stride, .memory_step = memory_.stride[d]});
  }
  nest.visit(share, visitor);
}

void BoxPlan::visit(std::size_t index, Share share, const RowsVisitor& visitor) const {
  visit_nest(index, share, [&](const Stack& stack) { stack.for_each_layer(visitor); });
}

void BoxPlan::visit_stacks(std::size_t index, Share share, const StackVisitor& visitor) const {
  visit_nest(index, share, visitor);
}

std::size_t BoxPlan::interleaved_pieces(std::uint64_t elements) const {
  std::size_t pieces = 1;
  for (int d = box_.rank - 1; d > 0; --d) {
    const std::uint64_t positions = ((grid_.axis(d).chunk - 1) / box_.step[d]) + 1;
    if (std::min(positions, box_.count[d]) * memory_.stride[d] >= elements) break;
    pieces *= chunks_[d];
  }
  return pieces;
}

}  // namespace h5jet::layout
