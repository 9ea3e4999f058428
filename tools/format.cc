#include "tools/format.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace h5jet::tools {
namespace {

bool continues(char letter) { return (static_cast<unsigned char>(letter) & 0xC0U) == 0x80; }

// Of the UTF-8 character that the text starts with, or 0 if it is none.
std::size_t character_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = first & (0x7FU >> length);
  for (const char letter : text.substr(1, length - 1)) {
    if (!continues(letter)) return 0;
    code = (code << 6U) | (static_cast<unsigned char>(letter) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  return code >= kLeast[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

bool is_control(char letter) { return static_cast<unsigned char>(letter) < 0x20 || letter == 0x7F; }

std::string formatted(const char* format, auto... values) {
  std::array<char, 400> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), format, values...));
  return text.data();
}

}  // namespace

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string decimal(double value, int digits) { return formatted("%.*f", digits, value); }

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const auto power = static_cast<unsigned>(std::bit_width(bytes) - 1) / 10;
  return formatted("%.1f %ciB", static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * power)),
                   "KMGTPE"[power - 1]);
}

std::string printable(std::string_view text) { return escaped(text, "", "\\x%02x", "\\x%02x"); }

std::string escaped(std::string_view text, std::string_view reserved, const char* escape, const char* invalid) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length > 0 && !is_control(text[0]) && reserved.find(text[0]) == std::string_view::npos) {
      result += text.substr(0, length);
    } else {
      result += formatted(length > 0 ? escape : invalid, static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::size_t width_of(std::string_view text) { return text.size() - std::ranges::count_if(text, continues); }

}  // namespace h5jet::tools
