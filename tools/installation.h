// The plugin that came with this command.
#pragma once

#include <cstdint>
#include <string>

namespace h5jet::tools {

inline constexpr const char* kPluginName = "libh5jet.so";

// The folder above the command's.
std::string own_prefix();

// Throws if it is gone.
std::string plugin_folder();

// One of the statistics of the plugin in this process; 0 if it is not loaded.
std::uint64_t plugin_counter(const std::string& name);

}  // namespace h5jet::tools
