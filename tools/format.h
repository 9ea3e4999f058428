// Numbers and names as text.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace h5jet::tools {

std::string join(std::span<const std::string> parts, std::string_view separator);
std::string decimal(double value, int digits);
std::string size_text(std::uint64_t bytes);  // such as "1.5 MiB"

// With control characters and bytes that are not UTF-8 replaced, since a file may name things in any way.
std::string printable(std::string_view text);

// Writes control characters and those in `reserved` with the printf format `escape`, and other bytes that are not UTF-8
// with `invalid`.
std::string escaped(std::string_view text, std::string_view reserved, const char* escape, const char* invalid);

// In characters.
std::size_t width_of(std::string_view text);

}  // namespace h5jet::tools
