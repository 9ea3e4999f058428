#pragma once

#include <array>
#include <cstdint>

namespace h5jet::layout {

inline constexpr int kMaxRank = 32;

// One number for each dimension. Only the first `rank` are ever set or read.
using Coordinates = std::array<std::uint64_t, kMaxRank>;

// Along each dimension, `count` positions that are `step` apart. Neither is ever 0.
struct Box {
  int rank = 0;
  Coordinates start;
  Coordinates step;
  Coordinates count;

  [[nodiscard]] std::uint64_t last(int d) const { return start[d] + ((count[d] - 1) * step[d]); }
};

// Consecutive elements of an array in row-major order.
struct Run {
  std::uint64_t start = 0;
  std::uint64_t length = 0;
};

}  // namespace h5jet::layout
