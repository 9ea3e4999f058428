// Prints the hit rates of the preemption order beside LRU's and the optimum, and fails if they miss their targets.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/values.h"
#include "bench/hit_rates/lru_policy.h"
#include "bench/hit_rates/simulation.h"
#include "bench/hit_rates/traces.h"

namespace h5jet::bench {
namespace {

// In percentage points.
constexpr double kMostBelowLru = 5;
constexpr double kMostBelowOptimumOnLoops = 10;
constexpr double kLeastGainFromW0 = 20;

bool meets_targets(std::size_t budget) {
  std::string failures;
  double largest_gain = 0;
  std::puts("| Trace | LRU | w0=0 | w0=0.75 | w0=1 | Optimum |\n|---|--:|--:|--:|--:|--:|");
  for (const Trace& trace : make_traces(budget)) {
    const auto rate_at = [&](float w0) {
      return hit_rate(trace, budget, *cache::make_lirs_policy(budget * kChunkBytes), w0);
    };
    cache::LruPolicy lru_policy;
    const double lru = hit_rate(trace, budget, lru_policy, 0);
    const double at_zero = rate_at(0);
    const double at_default = rate_at(0.75F);
    const double at_one = rate_at(1);
    const double optimum = optimal_hit_rate(trace, budget);
    std::printf("| %s | %.1f | %.1f | %.1f | %.1f | %.1f |\n", trace.name.c_str(), lru, at_zero, at_default, at_one,
                optimum);

    if (at_default < lru - kMostBelowLru) failures += "FAILED: too far below LRU: " + trace.name + '\n';
    if (trace.is_loop && at_default < optimum - kMostBelowOptimumOnLoops) {
      failures += "FAILED: too far below the optimum: " + trace.name + '\n';
    }
    largest_gain = std::max(largest_gain, at_one - at_zero);
  }
  if (largest_gain < kLeastGainFromW0) failures += "FAILED: on no trace is w0=1 far enough above w0=0\n";
  std::printf("%s", failures.c_str());
  return failures.empty();
}

}  // namespace
}  // namespace h5jet::bench

int main(int argc, char** argv) {
  const auto budget = h5jet::parse_integer(argc > 1 ? argv[1] : "1000", 10, 100'000);
  if (!budget || argc > 2) {
    std::puts("usage: hit_rates [BUDGET]\nBUDGET is the cache's size in chunks, from 10 to 100000 (default 1000).");
    return 2;
  }
  return h5jet::bench::meets_targets(*budget) ? EXIT_SUCCESS : EXIT_FAILURE;
}
