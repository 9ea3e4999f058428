#include "layout/projection.h"

#include <algorithm>
#include <numeric>

namespace h5jet::layout {
namespace {

bool clip_dimension(PlacedBox& placed, int d, const Slab& slab) {
  Box& box = placed.box;
  const std::uint64_t start = box.start[d];
  const std::uint64_t step = box.step[d];
  const std::uint64_t last = std::min(box.last(d), slab.last());
  const std::uint64_t period = slab.stride() / std::gcd(step, slab.stride());  // in positions of the box

  // Each progression in turn skips ahead to the other, until they meet.
  std::uint64_t position = 0;
  for (std::uint64_t tries = 0;; ++tries) {
    const std::uint64_t coordinate = start + (position * step);
    if (coordinate > last || tries > period) return false;
    const std::uint64_t next = slab.at(slab.count_below(coordinate));
    if (next == coordinate) break;
    position = ((next - start - 1) / step) + 1;
    if (position >= box.count[d]) return false;
  }
  box.start[d] = start + (position * step);
  box.count[d] = ((last - box.start[d]) / step / period) + 1;
  box.step[d] = box.count[d] == 1 ? 1 : step * period;
  placed.memory.offset += position * placed.memory.stride[d];
  placed.memory.stride[d] *= period;
  return true;
}

// The first dimension from `d` on that is longer than 1, or the rank.
std::size_t next_long_dimension(const Hyperslab& hyperslab, std::size_t d) {
  while (d < hyperslab.size() && hyperslab[d].size() == 1) ++d;
  return d;
}

}  // namespace

std::uint64_t PlacedBox::elements() const {
  return std::accumulate(box.count.begin(), box.count.begin() + box.rank, std::uint64_t{1}, std::multiplies());
}

bool is_box(const Hyperslab& hyperslab) { return std::ranges::all_of(hyperslab, &Slab::is_progression); }

bool clip(PlacedBox& placed, const Hyperslab& hyperslab) {
  for (int d = 0; d < placed.box.rank; ++d) {
    if (!clip_dimension(placed, d, hyperslab[d])) return false;
  }
  return true;
}

bool maps_boxes(const Hyperslab& from, const Hyperslab& to) {
  if (!is_box(from) || !is_box(to)) return false;
  for (std::size_t f = 0, t = 0;; ++f, ++t) {
    f = next_long_dimension(from, f);
    t = next_long_dimension(to, t);
    if (f == from.size() || t == to.size()) return f == from.size() && t == to.size();
    if (from[f].size() != to[t].size()) return false;
  }
}

PlacedBox project(const PlacedBox& clipped, const Hyperslab& from, const Hyperslab& to) {
  PlacedBox image;
  Box& box = image.box;
  box.rank = static_cast<int>(to.size());
  image.memory.offset = clipped.memory.offset;
  for (std::size_t f = 0, t = 0; t < to.size(); ++t) {
    box.start[t] = to[t].first();
    box.step[t] = box.count[t] = 1;
    image.memory.stride[t] = 0;
    if (to[t].size() == 1) continue;
    f = next_long_dimension(from, f);
    box.start[t] = to[t].at(from[f].count_below(clipped.box.start[f]));
    box.count[t] = clipped.box.count[f];
    if (box.count[t] > 1) box.step[t] = clipped.box.step[f] / from[f].stride() * to[t].stride();
    image.memory.stride[t] = clipped.memory.stride[f++];
  }
  return image;
}

void append_stretches(const Box& row, const Hyperslab& hyperslab, std::vector<Stretch>& stretches) {
  const int last = row.rank - 1;
  std::uint64_t rows_before = 0;
  for (int d = 0; d < last; ++d) {
    const Slab& slab = hyperslab[d];
    const std::uint64_t ordinal = slab.count_below(row.start[d]);
    if (ordinal == slab.size() || slab.at(ordinal) != row.start[d]) return;
    rows_before = (rows_before * slab.size()) + ordinal;
  }
  const Slab& slab = hyperslab[last];
  const std::uint64_t end = slab.count_below(row.start[last] + row.count[last]);
  for (std::uint64_t ordinal = slab.count_below(row.start[last]); ordinal < end; ordinal += stretches.back().length) {
    stretches.push_back({.column = slab.at(ordinal),
                         .ordinal = (rows_before * slab.size()) + ordinal,
                         .length = std::min(slab.adjacent_from(ordinal), end - ordinal)});
  }
}

Run run_from(const Hyperslab& hyperslab, std::uint64_t ordinal, const Grid& grid) {
  Run run{.length = hyperslab.back().adjacent_from(ordinal % hyperslab.back().size())};
  std::uint64_t pitch = 1;
  for (int d = grid.rank() - 1; d >= 0; pitch *= grid.axis(d--).extent) {
    const Slab& slab = hyperslab[d];
    run.start += slab.at(ordinal % slab.size()) * pitch;
    ordinal /= slab.size();
  }
  return run;
}

}  // namespace h5jet::layout
