// Conversions between integers and floats of any byte order.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "record/conversion.h"

namespace h5jet::record {

// A two's-complement integer of 1, 2, 4 or 8 bytes, or an IEEE 754 float of 2, 4 or 8.
struct Number {
  enum class Kind : std::uint8_t { kSigned, kUnsigned, kFloat };

  Kind kind = Kind::kSigned;
  std::size_t size = 0;
  std::endian order = std::endian::native;

  [[nodiscard]] bool is_float() const noexcept { return kind == Kind::kFloat; }
};

// The results that differ between HDF5's code paths, or with the compiler that built it.
struct CornerCases {
  // To a wider float: a NaN gets every mantissa bit set, instead of keeping its payload.
  bool fills_nan = false;
  // Float to integer: the bits that a NaN gives, and those that the target's maximum gives once rounded to the source.
  std::uint64_t from_nan = 0;
  std::uint64_t from_maximum = 0;
};

// Keeps the value. Integers saturate; floats round to nearest, overflow to infinity as soon as they pass the largest
// finite value, and lose their fraction to an integer. Empty between floats of one size, to a 2-byte float, and from
// one to an integer.
std::optional<Conversion> convert_numbers(const Number& source, const Number& target, const CornerCases& corners = {});

// Keeps the bits, in the other byte order. `size` is 1, 2, 4 or 8.
Conversion reverse_bytes(std::size_t size);

}  // namespace h5jet::record
