#include "layout/hyperslab.h"

#include <algorithm>
#include <numeric>

namespace h5jet::layout {

std::optional<Slab> Slab::make(std::uint64_t start, std::uint64_t stride, std::uint64_t count, std::uint64_t block) {
  if (count == 0 || block == 0 || (count > 1 && stride < block)) return std::nullopt;
  std::uint64_t end = 0;
  if (__builtin_mul_overflow(count - 1, stride, &end) || __builtin_add_overflow(end, block, &end) ||
      __builtin_add_overflow(end, start, &end)) {
    return std::nullopt;
  }
  return count == 1 || stride == block ? Slab(start, 1, count * block, 1) : Slab(start, stride, count, block);
}

std::uint64_t Slab::count_below(std::uint64_t coordinate) const {
  if (coordinate <= start_) return 0;
  const std::uint64_t distance = coordinate - start_;
  if (stride_ == 1) return std::min(distance, count_);
  const std::uint64_t blocks = distance / stride_;
  return blocks >= count_ ? size() : (blocks * block_) + std::min(distance % stride_, block_);
}

// Each in turn skips ahead to the other. Their joint pattern repeats, so one period without a meeting settles it.
bool Slab::intersects(const Slab& other) const {
  const std::uint64_t from = std::max(start_, other.start_);
  std::uint64_t period = 0;
  if (__builtin_mul_overflow(stride_ / std::gcd(stride_, other.stride_), other.stride_, &period)) period = UINT64_MAX;
  for (std::uint64_t coordinate = from; coordinate - from < period;) {
    const std::uint64_t mine = count_below(coordinate);
    if (mine == size()) return false;
    const std::uint64_t theirs = other.count_below(at(mine));
    if (theirs == other.size()) return false;
    coordinate = other.at(theirs);
    if (coordinate == at(mine)) return true;
  }
  return false;
}

Hyperslab hyperslab_of(const Box& box) {
  Hyperslab hyperslab;
  for (int d = 0; d < box.rank; ++d) hyperslab.push_back(*Slab::make(box.start[d], box.step[d], box.count[d], 1));
  return hyperslab;
}

Hyperslab all_of(const Grid& grid) {
  Hyperslab all;
  for (int d = 0; d < grid.rank(); ++d) all.push_back(Slab::whole(grid.axis(d).extent));
  return all;
}

bool lies_inside(const Hyperslab& hyperslab, const Grid& grid) {
  bool inside = static_cast<int>(hyperslab.size()) == grid.rank();
  for (int d = 0; inside && d < grid.rank(); ++d) inside = hyperslab[d].last() < grid.axis(d).extent;
  return inside;
}

std::optional<std::uint64_t> elements_of(const Hyperslab& hyperslab) {
  std::uint64_t elements = 1;
  for (const Slab& slab : hyperslab) {
    if (__builtin_mul_overflow(elements, slab.size(), &elements)) return std::nullopt;
  }
  return elements;
}

bool intersect(const Hyperslab& first, const Hyperslab& second) {
  return std::ranges::equal(first, second, [](const Slab& a, const Slab& b) { return a.intersects(b); });
}

}  // namespace h5jet::layout
