// Small text helpers that ignore the host's locale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace h5jet {

std::string_view trim(std::string_view text) noexcept;
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace h5jet
