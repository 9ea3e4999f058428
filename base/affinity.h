// The CPUs that threads may run on.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <bitset>

namespace h5jet {

using CpuSet = std::bitset<8192>;  // as many as Linux supports

// The affinity of the calling thread.
CpuSet own_affinity() noexcept;

// The affinity of a process's main thread. Empty if there is no such process.
CpuSet affinity_of(pid_t process) noexcept;

// Changes nothing if the kernel allows none of `cpus`.
void set_affinity(pthread_t thread, const CpuSet& cpus) noexcept;

}  // namespace h5jet
