// One core's speed for the scatter and the cache's lookup. Rows named memcpy and unordered_map are baselines.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <unordered_map>
#include <vector>

#include "cache/cache.h"
#include "layout/box_plan.h"
#include "layout/run_plan.h"
#include "layout/scatter.h"

namespace h5jet {
namespace {

constexpr std::uint64_t kSide = 512;  // of a square dataset of four-byte elements
constexpr std::size_t kElement = 4;

// The dataset's chunks, and a buffer as large.
struct Scene {
  explicit Scene(std::uint64_t chunk_side)
      : grid(layout::Grid::make(std::vector<layout::Axis>(2, {.extent = kSide, .maxdim = kSide, .chunk = chunk_side}))
                 .value()) {}

  void scatter(const layout::Plan& plan) {
    for (std::size_t index = 0; index < plan.size(); ++index) {
      const std::size_t start = grid.position_of(plan.piece(index).chunk) * grid.chunk_elements() * kElement;
      layout::Part{.plan = plan, .index = index}.visit(
          [&](const layout::Rows& rows) { layout::scatter(rows, copy, chunks.data() + start, buffer.data()); });
    }
    benchmark::ClobberMemory();
  }

  layout::Grid grid;
  record::Conversion copy = record::Conversion::identity(kElement);
  std::vector<std::byte> chunks = std::vector(kSide * kSide * kElement, std::byte{1});
  std::vector<std::byte> buffer = chunks;
};

void scatter_memcpy(benchmark::State& state) {
  Scene scene(kSide);
  for ([[maybe_unused]] auto iteration : state) {
    std::memcpy(scene.buffer.data(), scene.chunks.data(), scene.chunks.size());
    benchmark::DoNotOptimize(scene.buffer.data());
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * scene.chunks.size());
}

// Each of these includes the planning.
void scatter_box(benchmark::State& state, std::uint64_t rows, std::uint64_t columns, std::uint64_t step) {
  Scene scene(state.range());
  const layout::Box box{.rank = 2, .start = {0, 0}, .step = {1, step}, .count = {rows, columns}};
  const layout::Strides strides = layout::packed_strides(box, 0);
  for ([[maybe_unused]] auto iteration : state) scene.scatter(layout::BoxPlan(scene.grid, box, strides));
  state.SetBytesProcessed(state.iterations() * rows * columns * kElement);
}

void scatter_random_points(benchmark::State& state) {
  Scene scene(state.range());
  std::vector<std::uint64_t> points(10'000);
  std::ranges::generate(points, [random = std::mt19937(1)]() mutable { return random() % (kSide * kSide); });
  layout::RunPlan plan(scene.grid, points.size());
  for ([[maybe_unused]] auto iteration : state) {
    plan.clear();
    for (std::size_t i = 0; i < points.size(); ++i) plan.add({.start = points[i], .length = 1}, i);
    plan.seal();
    scene.scatter(plan);
  }
  state.SetItemsProcessed(state.iterations() * points.size());
}

BENCHMARK(scatter_memcpy);
BENCHMARK_CAPTURE(scatter_box, whole, kSide, kSide, 1)->ArgName("chunk_side")->Arg(8)->Arg(64)->Arg(kSide);
BENCHMARK_CAPTURE(scatter_box, every_other_column, kSide, kSide / 2, 2)->ArgName("chunk_side")->Arg(64);
BENCHMARK_CAPTURE(scatter_box, one_column, kSide, 1, 1)->ArgName("chunk_side")->Arg(64);
BENCHMARK_CAPTURE(scatter_box, one_element, 1, 1, 1)->ArgName("chunk_side")->Arg(64);
BENCHMARK(scatter_random_points)->ArgName("chunk_side")->Arg(64);

// Looks up chunks 0 to `state.range()` - 1 in random order, over and over.
template <typename Find>
void look_up(benchmark::State& state, const Find& find) {
  std::vector<cache::Key> keys(state.range());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i].chunk = i;
  std::ranges::shuffle(keys, std::mt19937(1));
  while (state.KeepRunningBatch(state.range())) {
    for (const cache::Key& key : keys) benchmark::DoNotOptimize(find(key));
  }
}

void lookup_unordered_map(benchmark::State& state) {
  std::unordered_map<std::uint64_t, cache::ChunkId> map;
  for (cache::Key key; std::cmp_less(key.chunk, state.range()); ++key.chunk) map[key.hash()] = key.chunk;
  look_up(state, [&](const cache::Key& key) { return map.find(key.hash())->second; });
}

// A hit also pins its entry and tells the policy.
void lookup_cache(benchmark::State& state, bool hit) {
  constexpr std::size_t kChunkBytes = 64;
  constexpr cache::Cache::Use kUse{.used_bytes = kElement, .pass_bytes = kChunkBytes, .w0 = 0.75F};
  cache::Cache cache(256 * kMiB);
  for (cache::Key key{.array = hit ? 0U : 1U}; std::cmp_less(key.chunk, state.range()); ++key.chunk) {
    cache.insert(key, kChunkBytes, kUse);
  }
  look_up(state, [&](const cache::Key& key) {
    const cache::Pin entry = cache.find(key);
    if (entry) cache.use(*entry, kUse);
    if (static_cast<bool>(entry) != hit) state.SkipWithError("the cache does not hold what it was given");
    return static_cast<bool>(entry);
  });
}

BENCHMARK(lookup_unordered_map)->ArgName("chunks")->Arg(1)->Arg(1000)->Arg(100'000);
BENCHMARK_CAPTURE(lookup_cache, hit, true)->ArgName("chunks")->Arg(1)->Arg(1000)->Arg(100'000);
BENCHMARK_CAPTURE(lookup_cache, miss, false)->ArgName("chunks")->Arg(1000);

}  // namespace
}  // namespace h5jet

BENCHMARK_MAIN();
