// What a pipeline needs from one filter.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/bytes.h"

namespace h5jet::codec {

using Parameters = std::span<const unsigned>;

inline unsigned parameter_or(Parameters parameters, std::size_t index, unsigned absent) noexcept {
  return index < parameters.size() ? parameters[index] : absent;
}

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) noexcept {
  return (value + divisor - 1) / divisor;
}

// The bytes written, or empty on failure.
using Written = std::optional<std::size_t>;

enum class Direction : std::uint8_t { kDecode, kEncode };

// Shared between threads. `plain_bytes` is the most that the filter's decoded side can hold. `in`, `out` and `work`
// never overlap.
class Filter {
 public:
  virtual ~Filter() = default;

  // Called before any other member if the byte shuffle comes just before this filter.
  virtual void expect_shuffled_input() noexcept {}

  // At least `plain_bytes`, and no less than what either `encode` or the registered filter can produce.
  [[nodiscard]] virtual std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept = 0;

  // The size of `work`.
  [[nodiscard]] virtual std::size_t work_bytes(std::size_t /*plain_bytes*/, Direction) const noexcept { return 0; }

  // What the filter's library allocates for one call at a time.
  [[nodiscard]] virtual std::size_t context_bytes(std::size_t /*plain_bytes*/, Direction) const noexcept { return 0; }

  // `in` is untrusted. Fails if the result would not fit `out`.
  [[nodiscard]] virtual Written decode(ConstBytes in, Bytes out, Bytes work) const noexcept = 0;

  [[nodiscard]] virtual bool can_encode(std::size_t /*plain_bytes*/) const noexcept { return true; }

  // `out` has `max_encoded_bytes`.
  [[nodiscard]] virtual Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept = 0;
};

class ReadOnlyFilter : public Filter {
 public:
  [[nodiscard]] bool can_encode(std::size_t) const noexcept final { return false; }
  [[nodiscard]] Written encode(ConstBytes, Bytes, Bytes) const noexcept final { return {}; }
};

// Null if the filter is unknown, or these parameters are not served.
std::unique_ptr<Filter> make_filter(unsigned id, Parameters parameters);

}  // namespace h5jet::codec
