#include "record/cast.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <utility>

#include "h5jet/record.h"
#include "record/dispatch.h"

namespace h5jet::record {
namespace {

template <typename T>
using Limits = std::numeric_limits<T>;

enum class Half : std::uint16_t {};

// The compiler turns a chain of ?: into branches, and then cannot vectorise the loop.
template <typename T>
T select(bool condition, T if_true, T if_false) {
  using Bits = h5jet::detail::Unsigned<sizeof(T)>;
  const auto mask = static_cast<Bits>(-static_cast<Bits>(condition));
  return std::bit_cast<T>(
      static_cast<Bits>((std::bit_cast<Bits>(if_true) & mask) | (std::bit_cast<Bits>(if_false) & ~mask)));
}

template <std::integral To, std::integral From>
To cast(From value, const CornerCases& /*corners*/) {
  if constexpr (std::cmp_less(Limits<From>::min(), Limits<To>::min())) value = std::max<From>(value, Limits<To>::min());
  if constexpr (std::cmp_less(Limits<To>::max(), Limits<From>::max())) value = std::min<From>(value, Limits<To>::max());
  return static_cast<To>(value);
}

template <std::floating_point To, std::integral From>
To cast(From value, const CornerCases& /*corners*/) {
  return static_cast<To>(value);
}

template <std::integral To, std::floating_point From>
To cast(From value, const CornerCases& corners) {
  constexpr auto kLow = static_cast<From>(Limits<To>::min());
  constexpr auto kHigh = static_cast<From>(Limits<To>::max());
  auto result = static_cast<To>(select((value > kLow) & (value < kHigh), value, kLow));
  result = select(value > kHigh, Limits<To>::max(), result);
  result = select(value == kHigh, static_cast<To>(corners.from_maximum), result);
  return select(std::isnan(value), static_cast<To>(corners.from_nan), result);
}

template <std::same_as<float> To>
To cast(double value, const CornerCases& /*corners*/) {
  return static_cast<To>(std::abs(value) > Limits<To>::max() ? value * Limits<double>::infinity() : value);
}

template <std::floating_point To>
To with_nan_rule(To value, const CornerCases& corners) {
  using Bits = h5jet::detail::Unsigned<sizeof(To)>;
  const Bits fill = corners.fills_nan ? Limits<Bits>::max() / 2 : 0;
  return std::bit_cast<To>(std::bit_cast<Bits>(value) | (std::isnan(value) ? fill : 0));
}

template <std::same_as<double> To>
To cast(float value, const CornerCases& corners) {
  return with_nan_rule<To>(value, corners);
}

template <std::floating_point To>
To cast(Half half, const CornerCases& corners) {
  constexpr std::int32_t kSmallestNormal = 0x0400;
  constexpr std::int32_t kInfinity = 0x7c00;
  constexpr std::int32_t kRebias = (127 - 15) << 23;
  constexpr std::int32_t kQuiet = 1 << 22;
  const auto bits = static_cast<std::uint32_t>(half);
  const auto magnitude = static_cast<std::int32_t>(bits & 0x7fffU);
  std::int32_t wide = (magnitude << 13) + (magnitude < kInfinity ? kRebias : 2 * kRebias);
  wide |= magnitude > kInfinity ? kQuiet : 0;
  wide = magnitude < kSmallestNormal ? std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * 0x1p-24F) : wide;
  return with_nan_rule<To>(std::bit_cast<float>(static_cast<std::uint32_t>(wide) | (bits & 0x8000U) << 16), corners);
}

template <typename From, typename To>
void cast_all(const std::byte* __restrict source, std::byte* __restrict target, std::size_t count,
              const CornerCases& shared_corners) noexcept {
  using Stored = std::conditional_t<std::is_same_v<From, Half>, std::uint16_t, From>;
  const ConstRecordView from({source, count * sizeof(From)});
  const RecordView to({target, count * sizeof(To)});
  const auto loop = [&](const CornerCases corners) {  // by value, so that stores cannot alias it
    for (std::size_t i = 0; i < count; ++i) to.put<To>(0, i, cast<To>(From{from.get<Stored>(0, i)}, corners));
  };
  // With no rule for NaN, widening is one instruction.
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>) {
    if (!shared_corners.fills_nan) return loop({.fills_nan = false});
  }
  loop(shared_corners);
}

// Calls `choose` with a value of the C++ type of `number`.
template <typename Choose>
Cast with_type(const Number& number, Choose choose) {
  const bool is_signed = number.kind == Number::Kind::kSigned;
  const auto among = [&](auto signed_type, auto unsigned_type, auto float_type) {
    if (number.is_float()) return choose(float_type);
    return is_signed ? choose(signed_type) : choose(unsigned_type);
  };
  if (number.size == 1 && !number.is_float()) return is_signed ? choose(std::int8_t{}) : choose(std::uint8_t{});
  if (number.size == 2) return among(std::int16_t{}, std::uint16_t{}, Half{});
  if (number.size == 4) return among(std::int32_t{}, std::uint32_t{}, float{});
  if (number.size == 8) return among(std::int64_t{}, std::uint64_t{}, double{});
  return nullptr;
}

template <typename From, typename To>
constexpr bool kCastable = !std::is_same_v<To, Half> && !(std::is_same_v<From, Half> && std::is_integral_v<To>) &&
                           !(std::is_same_v<From, To> && std::is_floating_point_v<To>);

}  // namespace

Cast find_cast(const Number& source, const Number& target) noexcept {
  return with_type(source, [&]<typename From>(From) {
    return with_type(target, []<typename To>(To) -> Cast {
      if constexpr (kCastable<From, To>) return vectorised<cast_all<From, To>>();
      return nullptr;
    });
  });
}

}  // namespace h5jet::record
