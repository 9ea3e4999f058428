// Conversions by table, as between enumerations.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "record/conversion.h"

namespace h5jet::record {

// The bytes of a source element and of what it becomes, each followed by zeros.
struct Replacement {
  std::array<std::byte, 8> source{};
  std::array<std::byte, 8> target{};
};

// Sizes are at most 8. An element that the table lacks gets every bit set.
Conversion convert_by_table(std::size_t source_size, std::size_t target_size, const std::vector<Replacement>& table);

}  // namespace h5jet::record
