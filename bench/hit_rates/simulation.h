// Hit rates, in percent, of a cache that holds `budget` chunks and starts empty.
#pragma once

#include <cstddef>

#include "bench/hit_rates/traces.h"
#include "cache/policy.h"

namespace h5jet::bench {

double hit_rate(const Trace& trace, std::size_t budget, cache::Policy& policy, float w0);

// Belady's rule: evict the chunk whose next use is furthest away.
double optimal_hit_rate(const Trace& trace, std::size_t budget);

}  // namespace h5jet::bench
