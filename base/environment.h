// The variables, folders and hardware that the settings depend on, as data that a test or a launcher can replace.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "base/affinity.h"

namespace h5jet {

struct Environment {
  std::function<std::string(const char* name)> variable;  // like getenv; empty if unset
  std::filesystem::path plugin_folder;                    // empty if unknown
  std::filesystem::path working_folder;                   // empty if unknown
  std::filesystem::path root = "/";                       // holds proc/ and sys/
  std::uint64_t ram_bytes = 0;
  unsigned online_cpus = 1;
  CpuSet cpus;                                       // this process's, by affinity, before any pinning by OpenMP
  std::function<CpuSet(pid_t process)> affinity_of;  // another process's CPUs; empty if unknown
};

Environment current_environment();

}  // namespace h5jet
