// The arithmetic of convert_numbers, on packed numbers in native byte order.
#pragma once

#include <cstddef>

#include "record/number.h"

namespace h5jet::record {

using Cast = void (*)(const std::byte* source, std::byte* target, std::size_t count,
                      const CornerCases& corners) noexcept;

// Null if there is none. Ignores the byte orders.
Cast find_cast(const Number& source, const Number& target) noexcept;

}  // namespace h5jet::record
