// What RLIMIT_AS and RLIMIT_DATA (`ulimit -v` and `-d`) leave for h5jet.
#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <filesystem>

#include "base/share.h"

namespace h5jet {

// Soft limits, in bytes.
struct MemoryRlimits {
  rlim_t address_space = RLIM_INFINITY;
  rlim_t data = RLIM_INFINITY;

  bool operator==(const MemoryRlimits&) const = default;
};

MemoryRlimits current_rlimits() noexcept;

// The address space that a new thread's stack takes.
std::size_t thread_stack_bytes() noexcept;

// The most that h5jet may use under these limits: a tenth of the remaining memory for the budget, and another tenth for
// worker threads. `root` holds proc/, and is / except in tests.
Share share_within(const MemoryRlimits& limits, std::size_t stack_bytes, const std::filesystem::path& root);

}  // namespace h5jet
