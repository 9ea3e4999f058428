#include "base/sources.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/keys.h"
#include "base/machine.h"
#include "base/messages.h"
#include "base/share.h"
#include "base/small_file.h"
#include "base/syntax.h"

namespace h5jet {
namespace {

void apply_plugin_config(const Environment& environment, Settings& settings) {
  if (environment.plugin_folder.empty()) return;
  const std::string path = environment.plugin_folder / "plugins.cfg";
  if (const auto text = read_small_file(path)) {
    apply_config(*text, path, settings);
  } else if (const int cause = errno; cause != ENOENT) {
    settings.problems.push_back("cannot read " + path + ": " + error_text(cause));
  }
}

void apply_named_config(const Environment& environment, Settings& settings) {
  const std::string path = environment.variable("H5JET_CONFIG");
  if (path.empty()) return;
  if (const auto text = read_small_file(path)) {
    apply_config(*text, path, settings);
  } else {
    const int cause = errno;
    settings.problems.push_back("H5JET_CONFIG: cannot read " + path + ": " + error_text(cause));
  }
}

void fill_in_defaults(const Environment& environment, Settings& settings) {
  constexpr unsigned kDefaultIoDepth = 64;
  constexpr std::uint64_t kLargestDefaultBudget = 1024 * kMiB;
  settings.automatic_budget = settings.budget == kAutomaticSize;
  settings.automatic_threads = settings.threads == kAutomaticCount;
  settings.automatic_processes = settings.processes == kAutomaticCount;
  if (settings.automatic_processes) settings.processes = ranks_on_node(environment);
  if (settings.automatic_budget) {
    settings.budget = std::min(kLargestDefaultBudget, memory_limit(environment) / 10) / settings.processes;
  }
  settings.automatic_io_depth = settings.io_depth == kAutomaticCount;
  if (settings.automatic_io_depth) settings.io_depth = share_of_io_depth(kDefaultIoDepth, settings.processes);
  if (settings.automatic_threads) {
    settings.threads = std::clamp(cpus_per_process(environment, settings.processes), 1U, kMostThreads);
  }
}

// The report is written at exit, when the program may be in another directory.
void anchor_stats_path(const Environment& environment, std::string& path) {
  if (path.empty() || path == "stderr" || path.starts_with('/')) return;
  const bool at_home = path.starts_with("~/");
  const std::string folder = at_home ? environment.variable("HOME") : environment.working_folder.string();
  if (folder.empty()) return;
  std::string escaped;
  for (const char letter : folder) escaped.append(letter == '%' ? 2 : 1, letter);
  path = escaped + '/' + path.substr(at_home ? 2 : 0);
}

// Resolve relative names against the plugin's folder, so that code is never loaded from the working directory.
void anchor_class_libraries(const Environment& environment, std::vector<std::string>& names) {
  for (std::string& name : names) {
    if (name.ends_with(".so")) name = environment.plugin_folder / name;  // an absolute name stays as it is
  }
}

}  // namespace

Settings load_settings(const Environment& environment, std::string_view last_options) {
  Settings settings{
      .budget = kAutomaticSize, .threads = kAutomaticCount, .io_depth = kAutomaticCount, .processes = kAutomaticCount};
  apply_plugin_config(environment, settings);
  apply_named_config(environment, settings);
  apply_options(environment.variable("H5JET_OPTIONS"), "H5JET_OPTIONS", settings);
  apply_options(last_options, "H5JET_OPTIONS", settings);
  fill_in_defaults(environment, settings);
  anchor_stats_path(environment, settings.stats);
  anchor_class_libraries(environment, settings.section_classes);
  return settings;
}

}  // namespace h5jet
