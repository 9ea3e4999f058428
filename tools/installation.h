// The plugin that came with this command.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace h5jet::tools {

inline constexpr const char* kPluginName = "libh5jet.so";

// The parent of the folder that holds this command, such as /usr for /usr/bin/h5jet.
std::filesystem::path own_prefix();

// Throws if the plugin is missing.
std::filesystem::path plugin_folder();

// One of the statistics of the plugin in this process; 0 if it is not loaded.
std::uint64_t plugin_counter(const std::string& name);

}  // namespace h5jet::tools
