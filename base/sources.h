// Gathers the settings from their sources.
#pragma once

#include <string_view>

#include "base/environment.h"
#include "base/settings.h"

namespace h5jet {

// The settings of a process in this environment, with the machine's defaults filled in. Prints nothing.
// `last_options` count as if they ended H5JET_OPTIONS.
Settings load_settings(const Environment& environment, std::string_view last_options = {});

}  // namespace h5jet
