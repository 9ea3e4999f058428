#include "bench/hit_rates/traces.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

namespace h5jet::bench {
namespace {

using Accesses = std::vector<Access>;
using Random = std::mt19937_64;  // the standard fixes its output, but not that of the distributions

constexpr std::size_t kPointBytes = 8;
constexpr std::size_t kRounds = 20;

// Bands of `width` chunks, each read across in `rows` slices.
Accesses sweep(std::size_t chunks, std::size_t width, std::size_t rows) {
  Accesses accesses;
  for (std::size_t band = 0; band < chunks; band += width) {
    for (std::size_t step = 0; step < rows * width; ++step) {
      accesses.push_back({band + (step % width), kChunkBytes / rows});
    }
  }
  return accesses;
}

Accesses scan(std::size_t chunks, std::size_t used_bytes = kChunkBytes) {
  Accesses accesses;
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) accesses.push_back({chunk, used_bytes});
  return accesses;
}

Accesses loop(const Accesses& round) {
  Accesses accesses;
  for (std::size_t i = 0; i < kRounds; ++i) accesses.insert(accesses.end(), round.begin(), round.end());
  return accesses;
}

Accesses shuffled_rounds(std::size_t chunks, Random& random) {
  Accesses accesses = loop(scan(chunks));
  for (std::size_t at = 0; at < accesses.size(); ++at) {
    std::swap(accesses[at], accesses[at - (random() % ((at % chunks) + 1))]);
  }
  return accesses;
}

Accesses zipf(std::size_t chunks, std::size_t length, std::size_t used_bytes, Random& random) {
  std::vector<double> cumulative(chunks);
  for (std::size_t rank = 0; rank < chunks; ++rank) cumulative[rank] = 1 / static_cast<double>(rank + 1);
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
  Accesses accesses(length);
  for (Access& access : accesses) {
    const double draw = std::ldexp(static_cast<double>(random() >> 11), -53) * cumulative.back();
    access = {static_cast<std::size_t>(std::ranges::lower_bound(cumulative, draw) - cumulative.begin()), used_bytes};
  }
  return accesses;
}

// Random reads in a window that moves on by `stride` chunks after ten reads for each of them.
Accesses moving_window(std::size_t width, std::size_t stride, std::size_t length, std::size_t used_bytes,
                       Random& random) {
  Accesses accesses;
  for (std::size_t at = 0; at < length; ++at) {
    accesses.push_back({(at / (10 * stride) * stride) + (random() % width), used_bytes});
  }
  return accesses;
}

std::size_t end_of(const Accesses& accesses) { return std::ranges::max(accesses, {}, &Access::chunk).chunk + 1; }

// Two datasets read in step, so that both traces end together.
Accesses mix(const Accesses& first, const Accesses& second) {
  const std::size_t offset = end_of(first);
  Accesses accesses;
  std::size_t next = 0;
  for (std::size_t at = 0; at < first.size(); ++at) {
    accesses.push_back(first[at]);
    for (; next * first.size() < (at + 1) * second.size(); ++next) {
      accesses.push_back({offset + second[next].chunk, second[next].used_bytes});
    }
  }
  return accesses;
}

Accesses one_after_another(const std::vector<Accesses>& phases) {
  Accesses accesses;
  for (const Accesses& phase : phases) {
    const std::size_t offset = accesses.empty() ? 0 : end_of(accesses);
    for (const Access& access : phase) accesses.push_back({offset + access.chunk, access.used_bytes});
  }
  return accesses;
}

}  // namespace

std::vector<Trace> make_traces(std::size_t budget) {
  Random random(budget);
  const std::size_t length = 100 * budget;
  const std::size_t most = budget * 4 / 5;
  const std::size_t half = budget / 2;
  const Accesses popular = zipf(20 * budget, length, kChunkBytes, random);
  const Accesses sliding = moving_window(most, 1, length, kChunkBytes, random);
  const Accesses hot = moving_window(most, length, length, kChunkBytes, random);
  const Accesses rows = sweep(20 * most, most, 16);
  const Accesses long_loop = loop(scan(budget + half));
  return {
      {"Loop of 1.1 budgets", loop(scan(budget * 11 / 10)), true},
      {"Loop of 1.5 budgets", long_loop, true},
      {"Loop of 4 budgets", loop(scan(4 * budget)), true},
      {"Loop of 1.5 budgets, points", loop(scan(budget + half, kPointBytes)), true},
      {"Loop of 1.5 budgets, slices", loop(scan(budget + half, kChunkBytes / 64)), true},
      {"Loop of 1.5 budgets, half chunks", loop(sweep(budget + half, budget / 10, 2)), true},
      {"Shuffled rounds of 1.5 budgets", shuffled_rounds(budget + half, random)},
      {"Zipf", popular},
      {"Zipf, points", zipf(20 * budget, length, kPointBytes, random)},
      {"Zipf, slices", zipf(20 * budget, length, kChunkBytes / 16, random)},
      {"Sliding working set", sliding},
      {"Sliding working set, points", moving_window(most, 1, length, kPointBytes, random)},
      {"Sliding working set, slices", moving_window(most, 1, length, kChunkBytes / 16, random)},
      {"Jumping working set", moving_window(most, most, length, kChunkBytes, random)},
      {"Row sweep", rows},
      {"Row sweep, bands of 1.5 budgets", sweep(10 * (budget + half), budget + half, 16)},
      {"Half chunks beside a scan", mix(sweep(40 * half, half, 2), scan(80 * half))},
      {"Sweep in quarters beside a scan", mix(sweep(40 * half, half, 4), scan(160 * half))},
      {"Hot chunks, cold points", mix(hot, scan(length, kPointBytes))},
      {"Hot chunks, cold slices", mix(hot, scan(length, kChunkBytes / 16))},
      {"Sliding working set, cold slices",
       mix(moving_window(budget / 4, 1, length, kChunkBytes, random), scan(length / 4, kChunkBytes / 16))},
      {"Zipf, sweep, loop, sliding set in turn", one_after_another({popular, rows, long_loop, sliding})},
  };
}

}  // namespace h5jet::bench
