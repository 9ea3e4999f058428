// Small text helpers that ignore the host's locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace h5jet {

std::string_view trim(std::string_view text) noexcept;
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// The contents of a file of at most 1 MiB, or nothing with the cause in errno.
std::optional<std::string> read_small_file(const std::string& path);

// What an errno value means.
std::string error_text(int code);

// Prints one line on the host's stderr.
void warn(std::string_view message) noexcept;

}  // namespace h5jet
