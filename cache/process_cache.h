// The one cache of this process. It is never destroyed, since HDF5 closes its files after static destructors have run.
#pragma once

#include <cstdint>

#include "cache/cache.h"

namespace h5jet::cache {

// A forked child abandons its parent's, and gets an empty one.
Cache& process_cache();

// Gives a closed array's chunks back to the operating system in about ten seconds, unless it is opened again. A thread
// runs until then.
void release_when_idle(Cache& cache, std::uint64_t array) noexcept;

}  // namespace h5jet::cache
