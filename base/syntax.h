// The two ways to write settings. These functions touch nothing but their arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/settings.h"

namespace h5jet {

// Both apply the good settings, and add one message that begins with `place` to `problems` for each bad one.
void apply_options(std::string_view options, std::string_view place, Settings& settings);  // key=value,key=value
void apply_config(std::string_view text, std::string_view place, Settings& settings);      // key = value, one a line

}  // namespace h5jet
