// Conversions between strings of fixed size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "record/conversion.h"

namespace h5jet::record {

struct Text {
  enum class Padding : std::uint8_t { kTerminated, kNulls, kSpaces };

  std::size_t size = 0;  // not zero
  Padding padding = Padding::kNulls;
};

// Drops the source's padding, cuts what does not fit, and pads as the target asks.
Conversion convert_text(const Text& source, const Text& target);

}  // namespace h5jet::record
