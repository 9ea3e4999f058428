// How much of the machine this process may use.
#pragma once

#include <cstdint>
#include <span>

#include "base/environment.h"

namespace h5jet {

// The smallest of RAM and the limits of the process's cgroup and its parents.
std::uint64_t memory_limit(const Environment& environment);

// This process's part of the CPUs, when `processes` share the node; 0 if there is not one for each. It obeys affinity
// and the quotas, rounded up, of the cgroup and its parents. CPUs that an MPI launcher has bound a rank to are divided
// only among the ranks that share them.
unsigned cpus_per_process(const Environment& environment, unsigned processes);

// This process's CPUs, divided by the number of `peers` that are bound to the same ones. It may be among them itself.
unsigned cpus_among(const Environment& environment, std::span<const pid_t> peers);

// The MPI ranks on this node as the launcher announces them, or 1.
unsigned ranks_on_node(const Environment& environment);

}  // namespace h5jet
