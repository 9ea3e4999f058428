// The process's settings: defaults < plugins.cfg beside the plugin < H5JET_CONFIG < H5JET_OPTIONS.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace h5jet {

// Each member up to `stats` has a row in the table of base/keys.cc.
struct Settings {
  std::size_t budget = 0;  // bytes
  unsigned threads = 1;    // the calling thread counts as one
  unsigned io_depth = 1;   // requests in flight on slow storage
  unsigned processes = 1;  // how many on this node share the default budget and threads
  double w0 = 0.75;
  bool read_ahead = true;
  bool write_behind = true;
  bool strict = false;
  bool reclaim = false;
  std::vector<std::string> section_classes{"small", "punched", "plain"};  // built-in names or paths of libraries
  std::string stats;  // empty, "stderr", or an absolute path in which %p is the process id and %% is %

  // Which settings were left at `auto`. Only those adapt to the process pool and rlimits; see base/share.h.
  bool automatic_budget = false;
  bool automatic_threads = false;
  bool automatic_io_depth = false;
  bool automatic_processes = false;

  // One message for each bad setting, which kept its earlier value.
  std::vector<std::string> problems;
};

// Reads the settings on first use and warns of each problem once. Never destroyed; safe from any thread.
const Settings& settings();

// Whether the settings have been loaded yet.
bool settings_are_fixed() noexcept;

}  // namespace h5jet
