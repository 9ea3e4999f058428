// Warnings and error texts.
#pragma once

#include <string>
#include <string_view>

namespace h5jet {

// What an errno value means.
std::string error_text(int code);

// Prints the three parts together, and allocates nothing. Silent if a data file may have taken stderr's place.
void print_on_stderr(std::string_view before, std::string_view text, std::string_view after) noexcept;

// The same for one line that begins with h5jet's name.
void warn(std::string_view message) noexcept;

}  // namespace h5jet
