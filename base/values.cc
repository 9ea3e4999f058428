#include "base/values.h"

#include <charconv>
#include <cmath>
#include <string>

#include "base/text.h"

namespace h5jet {
namespace {

// Removes the number from the front of `text`.
template <typename Number>
std::optional<Number> take_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "bytes") return 1;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  if (prefix == std::string_view::npos) return std::nullopt;
  const auto power = static_cast<double>(prefix + 1);
  unit.remove_prefix(1);
  if (unit.empty() || unit == "i" || unit == "ib") return std::pow(1024, power);
  if (unit == "b") return std::pow(1000, power);
  return std::nullopt;
}

}  // namespace

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "on" || word == "true" || word == "yes" || word == "1") return true;
  if (word == "off" || word == "false" || word == "no" || word == "0") return false;
  return std::nullopt;
}

std::optional<std::uint64_t> parse_integer(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto number = take_number<std::uint64_t>(text);
  if (!number || !text.empty() || *number < least || *number > most) return std::nullopt;
  return number;
}

std::optional<double> parse_fraction(std::string_view text) {
  const auto number = take_number<double>(text);
  if (!number || !text.empty() || std::isnan(*number) || *number < 0 || *number > 1) return std::nullopt;
  return number;
}

std::optional<std::size_t> parse_size(std::string_view text) {
  const auto number = take_number<double>(text);
  const auto unit = bytes_in(lower_case(trim(text)));
  if (!number || !unit || std::isnan(*number)) return std::nullopt;
  const double bytes = *number * *unit;
  // A fraction of a byte means that the unit was forgotten.
  if (*unit == 1 && bytes != std::floor(bytes)) return std::nullopt;
  // Cap the size, so that sums of sizes cannot overflow.
  if (bytes < 0 || bytes > static_cast<double>(SIZE_MAX / 4)) return std::nullopt;
  return static_cast<std::size_t>(bytes);
}

}  // namespace h5jet
