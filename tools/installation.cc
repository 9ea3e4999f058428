#include "tools/installation.h"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "h5jet/plugin.h"
#include "tools/paths.h"

namespace h5jet::tools {

std::string own_prefix() { return parent_of(parent_of(resolved("/proc/self/exe"))); }

std::string plugin_folder() {
  for (const char* place : {"/lib/h5jet", "/plugins"}) {
    if (std::string folder = own_prefix() + place; exists(folder + '/' + kPluginName)) return folder;
  }
  throw std::runtime_error("the plugin is missing from " + own_prefix() + "/lib/h5jet: install h5jet again");
}

std::uint64_t plugin_counter(const std::string& name) {
  void* plugin = dlopen((plugin_folder() + '/' + kPluginName).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (plugin == nullptr) return 0;
  const auto stats = reinterpret_cast<decltype(&h5jet_stats_json)>(dlsym(plugin, "h5jet_stats_json"));
  if (stats == nullptr) throw std::runtime_error("the plugin has no h5jet_stats_json: install h5jet again");
  std::string json(2 * stats(nullptr, 0), '\0');
  stats(json.data(), json.size());
  const std::size_t place = json.find('"' + name + "\":");
  return place == std::string::npos ? 0 : std::strtoull(&json[place + name.size() + 3], nullptr, 10);
}

}  // namespace h5jet::tools
