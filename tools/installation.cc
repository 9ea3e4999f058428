#include "tools/installation.h"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "h5jet/plugin.h"
#include "tools/paths.h"

namespace h5jet::tools {

fs::path own_prefix() {
  // Absolute even without /proc, so that the plugin is never taken from the working directory.
  return "/" / resolved("/proc/self/exe").parent_path().parent_path();
}

fs::path plugin_folder() {
  const fs::path prefix = own_prefix();
  for (const char* place : {"lib/h5jet", "plugins"}) {
    if (path_exists(prefix / place / kPluginName)) return prefix / place;
  }
  throw std::runtime_error("the plugin is missing from " + (prefix / "lib/h5jet").string() + ": install h5jet again");
}

std::uint64_t plugin_counter(const std::string& name) {
  void* plugin = dlopen((plugin_folder() / kPluginName).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (plugin == nullptr) return 0;
  const auto stats = reinterpret_cast<decltype(&h5jet_stats_json)>(dlsym(plugin, "h5jet_stats_json"));
  if (stats == nullptr) throw std::runtime_error("the plugin has no h5jet_stats_json: install h5jet again");
  std::string json(2 * stats(nullptr, 0), '\0');
  stats(json.data(), json.size());
  const std::size_t place = json.find('"' + name + "\":");
  return place == std::string::npos ? 0 : std::strtoull(&json[place + name.size() + 3], nullptr, 10);
}

}  // namespace h5jet::tools
