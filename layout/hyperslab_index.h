// Finds which of many hyperslabs a box may touch: a bounding volume hierarchy, so the time grows with the logarithm of
// their number and with the size of the answer.
#pragma once

#include <span>
#include <vector>

#include "layout/hyperslab.h"

namespace h5jet::layout {

class HyperslabIndex {
 public:
  // They all have the same rank.
  explicit HyperslabIndex(std::vector<Hyperslab> hyperslabs);

  [[nodiscard]] std::size_t size() const { return hyperslabs_.size(); }
  [[nodiscard]] const Hyperslab& operator[](std::size_t number) const { return hyperslabs_[number]; }

  // Sets `found` to the numbers of those whose bounds meet the box's bounds, in ascending order.
  void find(const Box& box, std::vector<std::size_t>& found) const;

  // Whether one shares an element with any other.
  [[nodiscard]] bool overlaps_another(std::size_t number) const;

 private:
  struct Interval {
    std::uint64_t first;
    std::uint64_t last;
  };

  // A node covers a stretch of `order_`. The first half's subtree follows it in `bounds_`, and then the second half's.
  void build(std::size_t node, std::span<std::size_t> members);
  void search(std::size_t node, std::span<const std::size_t> members, const Interval* wanted,
              std::vector<std::size_t>& found) const;

  std::vector<Hyperslab> hyperslabs_;
  std::size_t rank_;
  std::vector<std::size_t> order_;
  std::vector<Interval> bounds_;  // `rank_` for each node
};

}  // namespace h5jet::layout
