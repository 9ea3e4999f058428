// A regular hyperslab: along each dimension, blocks of equal length at equal distances.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/grid.h"

namespace h5jet::layout {

// The coordinates that a hyperslab selects along one dimension. An ordinal counts them from 0.
class Slab {
 public:
  // As for H5Sselect_hyperslab. Empty if it selects nothing, its blocks overlap, or its coordinates overflow.
  static std::optional<Slab> make(std::uint64_t start, std::uint64_t stride, std::uint64_t count, std::uint64_t block);
  // The first `size` coordinates, of which there is at least one.
  static Slab whole(std::uint64_t size) { return {0, 1, size, 1}; }

  [[nodiscard]] std::uint64_t size() const { return count_ * block_; }
  [[nodiscard]] std::uint64_t first() const { return start_; }
  [[nodiscard]] std::uint64_t last() const { return at(size() - 1); }
  [[nodiscard]] std::uint64_t at(std::uint64_t ordinal) const {
    return block_ == 1 ? start_ + (ordinal * stride_) : start_ + (ordinal / block_ * stride_) + (ordinal % block_);
  }

  // Whether each coordinate is `stride()` after the one before.
  [[nodiscard]] bool is_progression() const { return block_ == 1; }
  [[nodiscard]] std::uint64_t stride() const { return stride_; }

  // How many of its coordinates are less than `coordinate`: the ordinal of the first that is not.
  [[nodiscard]] std::uint64_t count_below(std::uint64_t coordinate) const;
  // How many adjacent coordinates it selects from an ordinal on.
  [[nodiscard]] std::uint64_t adjacent_from(std::uint64_t ordinal) const {
    return stride_ == 1 ? count_ - ordinal : block_ - (ordinal % block_);
  }

  [[nodiscard]] bool intersects(const Slab& other) const;

 private:
  Slab(std::uint64_t start, std::uint64_t stride, std::uint64_t count, std::uint64_t block)
      : start_(start), stride_(stride), count_(count), block_(block) {}

  // Adjacent coordinates are always kept as blocks of 1 with a stride of 1.
  std::uint64_t start_;
  std::uint64_t stride_;
  std::uint64_t count_;
  std::uint64_t block_;
};

using Hyperslab = std::vector<Slab>;

Hyperslab hyperslab_of(const Box& box);
// Every element of a grid that has any.
Hyperslab all_of(const Grid& grid);
// Also false if the ranks differ.
bool lies_inside(const Hyperslab& hyperslab, const Grid& grid);

// Empty if the number overflows.
std::optional<std::uint64_t> elements_of(const Hyperslab& hyperslab);

// Both have the same rank.
bool intersect(const Hyperslab& first, const Hyperslab& second);

}  // namespace h5jet::layout
