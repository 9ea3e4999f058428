// HDF5 has three kinds of code for numbers: compiled casts between native types, byte swaps between types of one size,
// and bit-by-bit routines for the rest. They disagree on edge values, and which one runs depends on the build. So each
// plan is chosen by what the host makes of those values.
#include "connector/describe/type_number.h"

#include <array>
#include <cstdint>
#include <vector>

#include "connector/describe/type_probe.h"
#include "h5jet/record.h"
#include "record/number.h"

namespace h5jet::describe {
namespace {

using record::Number;
using Bits = std::uint64_t;

constexpr Bits bit(std::size_t position) { return Bits{1} << position; }
constexpr Bits low_bits(std::size_t count) { return count < 64 ? bit(count) - 1 : ~Bits{0}; }

// The IEEE 754 format of 2, 4 or 8 bytes.
struct FloatFormat {
  explicit FloatFormat(std::size_t size)
      : sign(8 * size - 1), exponent_bits(2 + 3 * std::countr_zero(size)), mantissa_bits(sign - exponent_bits) {}

  [[nodiscard]] Bits bias() const { return low_bits(exponent_bits - 1); }
  [[nodiscard]] Bits infinity() const { return low_bits(exponent_bits) << mantissa_bits; }
  [[nodiscard]] Bits power_of_two(int exponent) const { return (bias() + exponent) << mantissa_bits; }

  std::size_t sign;
  std::size_t exponent_bits;
  std::size_t mantissa_bits;
};

bool is_ieee(const host::Api& h5, hid_t type, std::size_t size) {
  if (size == 1) return false;
  const FloatFormat format(size);
  std::array<std::size_t, 5> fields{};
  auto& [sign, exponent, exponent_bits, mantissa, mantissa_bits] = fields;
  return h5.H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits) >= 0 &&
         fields == std::array<std::size_t, 5>{format.sign, format.mantissa_bits, format.exponent_bits, 0,
                                              format.mantissa_bits} &&
         h5.H5Tget_ebias(type) == format.bias() && h5.H5Tget_norm(type) == H5T_NORM_IMPLIED;
}

std::optional<Number> describe_number(const host::Api& h5, hid_t type) {
  const std::size_t size = h5.H5Tget_size(type);
  const H5T_order_t order = h5.H5Tget_order(type);
  if (size > 8 || !std::has_single_bit(size) || h5.H5Tget_precision(type) != 8 * size) return std::nullopt;
  if (h5.H5Tget_offset(type) != 0 || (order != H5T_ORDER_LE && order != H5T_ORDER_BE)) return std::nullopt;
  Number number{Number::Kind::kUnsigned, size, order == H5T_ORDER_LE ? std::endian::little : std::endian::big};
  const H5T_class_t kind = h5.H5Tget_class(type);
  if (kind == H5T_INTEGER && h5.H5Tget_sign(type) == H5T_SGN_2) number.kind = Number::Kind::kSigned;
  if (kind == H5T_FLOAT) number.kind = Number::Kind::kFloat;
  return number.is_float() && !is_ieee(h5, type, size) ? std::nullopt : std::optional(number);
}

// The limits of every width, and ties that round down and up in a float and in a double.
std::vector<Bits> integer_edges(const Number& source) {
  std::vector<Bits> edges{0, 1, ~Bits{0}};
  for (std::size_t width = 8; width <= 8 * source.size; width *= 2) {
    edges.insert(edges.end(), {bit(width - 1) - 1, bit(width - 1), ~bit(width - 1), low_bits(width), ~low_bits(width)});
  }
  for (const std::size_t digits : {24, 53}) {
    if (digits < 8 * source.size) edges.insert(edges.end(), {bit(digits) + 1, bit(digits) + 3, ~bit(digits)});
  }
  return edges;
}

constexpr std::size_t kNanEdge = 0;
constexpr std::size_t kMaximumEdge = 1;

// NaNs, infinities, denormals, fractions, and the limits and ties of the target.
std::vector<Bits> float_edges(const Number& source, const Number& target) {
  const FloatFormat format(source.size);
  const Bits one = format.power_of_two(0);
  const Bits half_mantissa = bit(format.mantissa_bits - 1);
  std::vector<Bits> edges{format.infinity() | half_mantissa,
                          one,
                          format.infinity() + 1,
                          format.infinity(),
                          format.infinity() - 1,
                          0,
                          1,
                          half_mantissa + 1,
                          format.power_of_two(-2),
                          format.power_of_two(-1),
                          one | half_mantissa};
  if (!target.is_float() && source.size > 2) {
    const std::size_t digits = 8 * target.size - (target.kind == Number::Kind::kSigned ? 1 : 0);
    const Bits beyond = format.power_of_two(static_cast<int>(digits));
    edges[kMaximumEdge] = digits > format.mantissa_bits + 1 ? beyond : beyond - bit(format.mantissa_bits + 1 - digits);
    edges.insert(edges.end(), {beyond - 1, beyond, beyond + 1});
  } else if (source.size == 8) {
    for (const double edge : {0x1.000001p0, 0x1.000003p0, 0x1.fffffe1p127, 0x1p-150, 0x1.8p-149}) {
      edges.push_back(std::bit_cast<Bits>(edge));
    }
  }
  const std::size_t positives = edges.size();
  for (std::size_t i = 0; i < positives; ++i) edges.push_back(edges[i] | bit(format.sign));
  return edges;
}

// Where a number's bytes lie in a 64-bit word of its byte order.
std::size_t offset_in_word(const Number& number) {
  return number.order == std::endian::big ? sizeof(Bits) - number.size : 0;
}

std::vector<std::byte> encode(const std::vector<Bits>& values, const Number& number) {
  std::vector<std::byte> bytes(values.size() * number.size);
  std::array<std::byte, sizeof(Bits)> word{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    RecordView(word, number.order).put<Bits>(0, values[i]);
    std::copy_n(&word[offset_in_word(number)], number.size, &bytes[i * number.size]);
  }
  return bytes;
}

Bits decode(ConstBytes bytes, std::size_t index, const Number& number) {
  std::array<std::byte, sizeof(Bits)> word{};
  std::ranges::copy(bytes.subspan(index * number.size, number.size), &word[offset_in_word(number)]);
  return ConstRecordView(word, number.order).get<Bits>(0);
}

record::CornerCases learn_corners(const Probe& probe, const Number& target) {
  const Bits from_nan = decode(probe.result(), kNanEdge, target);
  return {.fills_nan = (from_nan & 1) != 0,
          .from_nan = from_nan,
          .from_maximum = decode(probe.result(), kMaximumEdge, target)};
}

}  // namespace

std::optional<record::Conversion> plan_numbers(const host::Api& h5, hid_t source, hid_t target) {
  const std::optional<Number> from = describe_number(h5, source);
  const std::optional<Number> to = describe_number(h5, target);
  if (!from || !to) return std::nullopt;
  const std::optional<Probe> probe =
      Probe::run(h5, source, target, encode(from->is_float() ? float_edges(*from, *to) : integer_edges(*from), *from));
  if (!probe) return std::nullopt;

  if (from->size == to->size && from->order != to->order) {
    record::Conversion swap = record::reverse_bytes(from->size);
    if (probe->agrees_with(swap)) return swap;
  }
  std::optional<record::Conversion> cast = record::convert_numbers(*from, *to, learn_corners(*probe, *to));
  return cast && probe->agrees_with(*cast) ? cast : std::nullopt;
}

}  // namespace h5jet::describe
