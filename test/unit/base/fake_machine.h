// A machine of 16 CPUs and 64 GiB, whose /proc, /sys, environment and affinities a test makes up.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "base/bytes.h"
#include "base/sources.h"
#include "test/unit/base/scratch_folder.h"

namespace h5jet {

inline constexpr std::size_t kGiB = 1024 * kMiB;

inline CpuSet cpu_range(unsigned first, unsigned count) { return ~(~CpuSet() << count) << first; }

class FakeMachine : public testing::Test {
 protected:
  [[nodiscard]] Settings load() const { return load_settings(environment); }

  ScratchFolder root;
  std::map<std::string, std::string> variables;
  std::map<pid_t, CpuSet> affinities;
  Environment environment{.variable = [this](const char* name) { return variables[name]; },
                          .plugin_folder = root.path() + "/plugins",
                          .working_folder = root.path() + "/work",
                          .root = root.path(),
                          .ram_bytes = 64 * kGiB,
                          .online_cpus = 16,
                          .cpus = cpu_range(0, 16),
                          .affinity_of = [this](pid_t process) { return affinities[process]; }};
};

}  // namespace h5jet
