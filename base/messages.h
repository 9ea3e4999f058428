// Warnings and error texts.
#pragma once

#include <string>
#include <string_view>

namespace h5jet {

// What an errno value means.
std::string error_text(int code);

// Prints one line on the host's stderr.
void warn(std::string_view message) noexcept;

}  // namespace h5jet
