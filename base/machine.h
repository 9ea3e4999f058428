// How much of the machine this process may use.
#pragma once

#include <cstdint>

#include "base/surroundings.h"

namespace h5jet {

// The smallest of RAM and the limits of the process's cgroup and its parents.
std::uint64_t memory_limit(const Surroundings& surroundings);

// The smallest of the CPUs allowed by affinity and the quotas, rounded up, of the cgroup and its parents.
unsigned cpu_limit(const Surroundings& surroundings);

// The MPI ranks on this node as the launcher announces them, or 1.
unsigned ranks_on_node(const Surroundings& surroundings);

}  // namespace h5jet
