// The variables that switch h5jet on.
#pragma once

#include <string>

#include "base/settings.h"
#include "tools/process.h"

namespace h5jet::tools {

// The variables to set for `program`, which may be empty. `options` override those in H5JET_OPTIONS.
Variables launch_variables(const std::string& program, const std::string& options);

// Sets those variables in this process. Throws if h5jet cannot be switched on.
void switch_on(const std::string& program, const std::string& options);

// Replaces this process with a program. If it cannot, it says why, and returns the status that a shell would.
int become(const std::vector<std::string>& command);

// The settings that the plugin would have under the variables for these options.
Settings plugin_settings(const std::string& options);

// The connector that HDF5_VOL_CONNECTOR names, unless it is h5jet or native.
std::string other_connector();

// Whether HDF5_PLUGIN_PRELOAD forbids all plugins.
bool plugins_are_disabled();

}  // namespace h5jet::tools
