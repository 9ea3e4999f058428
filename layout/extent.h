#pragma once

#include <array>
#include <cstdint>

namespace h5jet::layout {

inline constexpr int kMaxRank = 32;

// One number for each dimension. Only the first `rank` are ever set or read.
using Coordinates = std::array<std::uint64_t, kMaxRank>;

}  // namespace h5jet::layout
