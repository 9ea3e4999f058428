// Sees through the pinning that an OpenMP runtime does under OMP_PROC_BIND and its relatives.
//
// The runtime pins the main thread to one of its "places", often a single CPU, and every new thread inherits that.
// The kernel does not say who set an affinity, so only the runtime can tell its own pinning from taskset's.
#pragma once

#include "base/affinity.h"

namespace h5jet {

// The CPUs for the calling thread's work: all of OpenMP's places if OpenMP pinned the thread, or else its affinity.
// Loads and starts no runtime, and leaves the thread pinned as it was. May take the dynamic loader's lock.
CpuSet usable_cpus() noexcept;

}  // namespace h5jet
