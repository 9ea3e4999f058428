// The cost of an allocation and a free, by the number of free sections.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "freespace/classes/builtin.h"
#include "freespace/manager.h"

namespace h5jet::freespace {
namespace {

std::uint64_t random_size(std::mt19937_64& random) { return 1 + random() % (64U << random() % 12); }

// A file in which every third range is a hole.
struct File {
  File(std::int64_t holes, std::mt19937_64& random) {
    for (std::int64_t i = 0; i < 3 * holes; ++i) {
      const Range range{end, random_size(random)};
      end = range.end();
      if (i % 3 != 0 || !manager.release(range)) live.push_back(range);
    }
    std::ranges::shuffle(live, random);
    allocate(random);
  }

  std::uint64_t allocate(std::mt19937_64& random) { return manager.allocate({random_size(random), 1, 0, false}, end); }

  Manager manager{kBuiltIn, 4096};
  std::vector<Range> live;
  std::uint64_t end = 4096;
};

enum class Calls : std::uint8_t { kAllocations, kFrees, kInTurn };

// One call at a random place or of a random size. The file is built anew before its sections change by a tenth. The
// last call on it is always an allocation, so that the work which frees leave for one is counted.
void measure(benchmark::State& state, Calls kind) {
  const std::int64_t per_file = state.range(0) / 10;
  std::mt19937_64 random(1);
  std::optional<File> file;
  std::int64_t calls = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const std::int64_t call = calls++ % per_file;
    if (call == 0) {
      state.PauseTiming();
      file.emplace(state.range(0), random);
      state.ResumeTiming();
    }
    if (call + 1 < per_file && (kind == Calls::kFrees || (kind == Calls::kInTurn && call % 2 == 0))) {
      benchmark::DoNotOptimize(file->manager.release(file->live[call]));
    } else {
      benchmark::DoNotOptimize(file->allocate(random));
    }
  }
}

constexpr auto kSizes = [](auto* run) { run->RangeMultiplier(10)->Range(10'000, 1'000'000)->Iterations(100'000); };
BENCHMARK_CAPTURE(measure, allocate, Calls::kAllocations)->Apply(kSizes);
BENCHMARK_CAPTURE(measure, free, Calls::kFrees)->Apply(kSizes);
BENCHMARK_CAPTURE(measure, in_turn, Calls::kInTurn)->Apply(kSizes);

}  // namespace
}  // namespace h5jet::freespace

BENCHMARK_MAIN();
