#include "layout/list_plan.h"

#include <algorithm>

#include "layout/nest.h"

namespace h5jet::layout {
namespace {

// How many parts the runs have once they are cut at the chunks' edges.
std::uint64_t parts_in_chunks(const std::vector<Run>& runs, std::uint64_t chunk) {
  std::uint64_t parts = runs.size();
  for (const Run& run : runs) {
    if (run.length > 1) parts += ((run.start + run.length - 1) / chunk) - (run.start / chunk);
  }
  return parts;
}

}  // namespace

Box shape_of(const IndexLists& lists) {
  Box shape;
  shape.rank = static_cast<int>(lists.size());
  for (int d = 0; d < shape.rank; ++d) {
    shape.start[d] = 0;
    shape.step[d] = 1;
    shape.count[d] = 0;
    for (const Run& run : lists[d]) shape.count[d] += run.length;
  }
  return shape;
}

std::size_t ListPlan::footprint(const Grid& grid, const IndexLists& lists) {
  constexpr std::size_t kPartBytes = sizeof(Segment) + sizeof(Slice);
  constexpr std::uint64_t kMostParts = SIZE_MAX / kPartBytes / kMaxRank / 2;  // keeps the sum from overflowing
  std::size_t bytes = 0;
  for (int d = 0; d < grid.rank(); ++d) {
    bytes += sizeof(Dimension) + (std::min(parts_in_chunks(lists[d], grid.axis(d).chunk), kMostParts) * kPartBytes);
  }
  return bytes;
}

ListPlan::ListPlan(const Grid& grid, const IndexLists& lists, const Strides& memory)
    : grid_(grid), memory_(memory), dimensions_(lists.size()) {
  for (int d = 0; d < grid.rank(); ++d) {
    const std::uint64_t chunk = grid.axis(d).chunk;
    const std::uint64_t parts = parts_in_chunks(lists[d], chunk);
    Dimension& dimension = dimensions_[d];
    dimension.segments.reserve(parts);
    dimension.slices.reserve(std::min(parts, grid.axis(d).chunks()));
    std::uint64_t position = 0;
    for (Run run : lists[d]) {
      while (run.length > 0) {
        const std::uint64_t start = run.start % chunk;
        const std::uint64_t count = std::min(run.length, chunk - start);
        dimension.append(run.start / chunk, {.start = start, .step = 1, .count = count, .position = position});
        run = {.start = run.start + count, .length = run.length - count};
        position += count;
      }
    }
    size_ *= dimension.slices.size();
  }
}

// A single index joins the last segment if it keeps that segment's spacing.
void ListPlan::Dimension::append(std::uint64_t scaled, const Segment& next) {
  if (slices.empty() || slices.back().scaled != scaled) {
    slices.push_back({.scaled = scaled, .indices = 0, .begin = segments.size(), .end = segments.size()});
  }
  Slice& slice = slices.back();
  slice.indices += next.count;
  if (slice.end > slice.begin && next.count == 1) {
    Segment& last = segments.back();
    if (last.count == 1) last.step = next.start - last.start;
    if (next.start == last.start + (last.count * last.step)) {
      ++last.count;
      return;
    }
  }
  segments.push_back(next);
  ++slice.end;
}

const ListPlan::Slice& ListPlan::next_slice(int d, std::size_t& index) const {
  const std::vector<Slice>& slices = dimensions_[d].slices;
  if (slices.size() == 1) return slices[0];
  const Slice& slice = slices[index % slices.size()];
  index /= slices.size();
  return slice;
}

Piece ListPlan::piece(std::size_t index) const {
  Piece piece{.chunk = 0, .elements = 1};
  for (int d = grid_.rank() - 1; d >= 0; --d) {
    const Slice& slice = next_slice(d, index);
    piece.chunk |= slice.scaled << grid_.axis(d).shift;
    piece.elements *= slice.indices;
  }
  return piece;
}

// Each combination of one segment from every dimension is a strided box.
template <typename Visitor>
void ListPlan::visit_boxes(std::size_t index, Share share, const Visitor& visitor) const {
  const int last = grid_.rank() - 1;
  std::array<const Slice*, kMaxRank> slices;
  std::uint64_t boxes = 1;
  for (int d = last; d >= 0; --d) {
    slices[d] = &next_slice(d, index);
    boxes *= slices[d]->end - slices[d]->begin;
  }
  // Threads take whole boxes, or if there are too few, a share of each.
  const Share of_boxes = boxes >= share.of ? share : Share{};
  const Share of_each = boxes >= share.of ? Share{} : share;
  const std::uint64_t begin = of_boxes.begin(boxes);
  const std::uint64_t end = of_boxes.end(boxes);

  Coordinates at;
  std::uint64_t rest = begin;
  for (int d = last; d >= 0; --d) {
    const std::size_t segments = slices[d]->end - slices[d]->begin;
    at[d] = slices[d]->begin + (rest % segments);
    rest /= segments;
  }
  for (std::uint64_t box = begin; box < end; ++box) {
    Nest nest;
    nest.advance(0, memory_.offset);
    for (int d = last; d >= 0; --d) {
      const Segment& segment = dimensions_[d].segments[at[d]];
      const std::uint64_t stride = grid_.axis(d).stride;
      nest.advance(segment.start * stride, segment.position * memory_.stride[d]);
      nest.wrap({.count = segment.count, .chunk_step = segment.step * stride, .memory_step = memory_.stride[d]});
    }
    nest.visit(of_each, visitor);
    for (int d = last; d >= 0 && ++at[d] == slices[d]->end; --d) at[d] = slices[d]->begin;
  }
}

void ListPlan::visit(std::size_t index, Share share, const RowsVisitor& visitor) const {
  visit_boxes(index, share, [&](const Stack& stack) { stack.for_each_layer(visitor); });
}

void ListPlan::visit_stacks(std::size_t index, Share share, const StackVisitor& visitor) const {
  visit_boxes(index, share, visitor);
}

}  // namespace h5jet::layout
