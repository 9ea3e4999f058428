// Gathers the settings from their sources.
#pragma once

#include "base/settings.h"
#include "base/surroundings.h"

namespace h5jet {

// The settings of a process in these surroundings, with the machine's defaults filled in. Prints nothing.
Settings load_settings(const Surroundings& surroundings);

}  // namespace h5jet
