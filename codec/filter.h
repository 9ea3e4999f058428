// What a pipeline needs from one filter.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "codec/trial.h"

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

  // Whether the registered filter fails on a chunk that does not shrink. HDF5 then stores it as it is, or if the filter
  // is mandatory fails the write. Such a filter's `encode` must never give exactly the size of its input: were HDF5 to
  // rewrite that chunk without the filter, it would see the same size and keep the old filter mask.
  [[nodiscard]] virtual bool gives_up_on_noise() const noexcept { return false; }

  // The parameters with which to compare this filter with the registered one, as a file would store them for a chunk
  // of `kTrialBytes`. They name the same compressor, since the registered filter may have been built without it.
  [[nodiscard]] virtual std::vector<unsigned> trial_parameters() const { return {}; }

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
