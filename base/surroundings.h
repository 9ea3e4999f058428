// All that the settings depend on, as plain data that a test or a launcher can change.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace h5jet {

struct Surroundings {
  std::function<std::string(const char* name)> variable;  // of the environment; empty if unset
  std::string plugin_folder;                              // empty if unknown
  std::string working_folder;                             // empty if unknown
  std::string root;                                       // goes before /proc and /sys
  std::uint64_t ram_bytes = 0;
  unsigned allowed_cpus = 1;  // by affinity
};

Surroundings current_surroundings();

}  // namespace h5jet
