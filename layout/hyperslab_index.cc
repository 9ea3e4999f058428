#include "layout/hyperslab_index.h"

#include <algorithm>
#include <numeric>

namespace h5jet::layout {

HyperslabIndex::HyperslabIndex(std::vector<Hyperslab> hyperslabs)
    : hyperslabs_(std::move(hyperslabs)),
      rank_(hyperslabs_.empty() ? 0 : hyperslabs_.front().size()),
      order_(hyperslabs_.size()),
      bounds_(2 * hyperslabs_.size() * rank_) {
  std::iota(order_.begin(), order_.end(), 0);
  if (!order_.empty()) build(0, order_);
}

// Splits along the dimension where the most hyperslabs would fit side by side.
void HyperslabIndex::build(std::size_t node, std::span<std::size_t> members) {
  std::size_t split = 0;
  double best_spread = 0;
  for (std::size_t d = 0; d < rank_; ++d) {
    Interval all{.first = UINT64_MAX, .last = 0};
    double lengths = 0;
    for (const std::size_t member : members) {
      const Slab& slab = hyperslabs_[member][d];
      all = {.first = std::min(all.first, slab.first()), .last = std::max(all.last, slab.last())};
      lengths += static_cast<double>(slab.last() - slab.first() + 1);
    }
    bounds_[(node * rank_) + d] = all;
    const double spread = static_cast<double>(all.last - all.first + 1) / lengths;
    if (spread > best_spread) {
      best_spread = spread;
      split = d;
    }
  }
  const std::size_t half = members.size() / 2;
  if (half == 0) return;
  std::ranges::nth_element(members, members.begin() + half, {},
                           [&](std::size_t member) { return hyperslabs_[member][split].first(); });
  build(node + 1, members.first(half));
  build(node + (2 * half), members.subspan(half));
}

void HyperslabIndex::search(std::size_t node, std::span<const std::size_t> members, const Interval* wanted,
                            std::vector<std::size_t>& found) const {
  for (std::size_t d = 0; d < rank_; ++d) {
    const Interval& bounds = bounds_[(node * rank_) + d];
    if (bounds.first > wanted[d].last || bounds.last < wanted[d].first) return;
  }
  const std::size_t half = members.size() / 2;
  if (half == 0) {
    found.push_back(members.front());
    return;
  }
  search(node + 1, members.first(half), wanted, found);
  search(node + (2 * half), members.subspan(half), wanted, found);
}

void HyperslabIndex::find(const Box& box, std::vector<std::size_t>& found) const {
  found.clear();
  if (order_.empty()) return;
  std::array<Interval, kMaxRank> wanted;
  for (int d = 0; d < box.rank; ++d) wanted[d] = {.first = box.start[d], .last = box.last(d)};
  search(0, order_, wanted.data(), found);
  std::ranges::sort(found);
}

bool HyperslabIndex::overlaps_another(std::size_t number) const {
  const Hyperslab& own = hyperslabs_[number];
  std::array<Interval, kMaxRank> wanted;
  for (std::size_t d = 0; d < rank_; ++d) wanted[d] = {.first = own[d].first(), .last = own[d].last()};
  std::vector<std::size_t> near;
  search(0, order_, wanted.data(), near);
  return std::ranges::any_of(near,
                             [&](std::size_t other) { return other != number && intersect(own, hyperslabs_[other]); });
}

}  // namespace h5jet::layout
