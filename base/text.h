// Small text helpers that ignore the host's locale.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace h5jet {

std::string_view trim(std::string_view text) noexcept;
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string decimal(double value, int digits);  // as printf's %.*f

// Replaces each control or `reserved` character with `escape` and two hex digits, and each byte that is not UTF-8 with
// `invalid` and two hex digits.
std::string escaped(std::string_view text, std::string_view reserved, std::string_view escape,
                    std::string_view invalid);

// The number of UTF-8 characters.
std::size_t width_of(std::string_view text);

}  // namespace h5jet
