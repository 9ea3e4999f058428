#include "engine/prefetch/stride_detector.h"

#include <gtest/gtest.h>

namespace h5jet::engine {
namespace {

using layout::Axis;
using layout::Box;
using layout::Coordinates;
using layout::Grid;
using Chunks = std::vector<layout::ChunkId>;
using Event = StrideDetector::Event;

layout::ChunkId chunk_at(const Grid& grid, const Coordinates& element) { return grid.chunk_at(element.data()).value(); }

Grid square(std::uint64_t extent, std::uint64_t chunk) {
  return Grid::make(std::vector<Axis>(2, {.extent = extent, .maxdim = extent, .chunk = chunk})).value();
}

Box point(std::uint64_t row, std::uint64_t column) {
  return {.rank = 2, .start = {row, column}, .step = {1, 1}, .count = {1, 1}};
}

TEST(StrideDetector, PredictsAnyAxisStrideAndDirection) {
  const Grid grid = square(200, 8);
  for (const std::int64_t down : {-19, -8, -1, 0, 1, 3, 8}) {
    for (const std::int64_t across : {-3, 0, 1, 19}) {
      if (down == 0 && across == 0) continue;
      SCOPED_TRACE(testing::Message() << down << ", " << across);
      std::vector<Box> path;
      for (Box box = point(101, 98); box.start[0] < 200 && box.start[1] < 200;) {
        path.push_back(std::exchange(box, point(box.start[0] + down, box.start[1] + across)));
      }
      StrideDetector detector;
      for (std::size_t i = 0; i < path.size(); ++i) {
        const Event event = detector.observe(grid, path[i]);
        const bool adjacent = std::abs(down) + std::abs(across) == 1;
        const std::size_t proven = adjacent ? 1 : 2;
        const bool entered = i > proven && chunk_at(grid, path[i].start) != chunk_at(grid, path[i - 1].start);
        ASSERT_EQ(event, i == proven || entered ? Event::kAdvance : Event::kNone) << i;
        if (event != Event::kAdvance) continue;
        Chunks expected;
        for (std::size_t next = i + 1; next < path.size() && expected.size() < 5; ++next) {
          const ChunkId chunk = chunk_at(grid, path[next].start);
          if (chunk != chunk_at(grid, path[next - 1].start)) expected.push_back(chunk);
        }
        ASSERT_EQ(detector.predict(grid, path[i], 5), expected) << i;
      }
    }
  }
}

TEST(StrideDetector, PredictsEveryChunkOfASlabUpToTheEdge) {
  const Grid grid = square(22, 8);
  Box slab{.rank = 2, .start = {0, 0}, .step = {1, 1}, .count = {4, 22}};
  StrideDetector detector;
  detector.observe(grid, slab);
  slab.start[0] = 4;
  ASSERT_EQ(detector.observe(grid, slab), Event::kAdvance);
  Chunks expected;
  for (std::uint64_t i = 3; i < 9; ++i) expected.push_back(chunk_at(grid, {i / 3 * 8, i % 3 * 8}));
  EXPECT_EQ(detector.predict(grid, slab, 100), expected);
}

// Were the work not bounded, these would visit 10^10 chunks and more.
TEST(StrideDetector, PredictsASlidingWindowInTimeLinearInItsSize) {
  constexpr std::uint64_t kChunk = 1 << 20;
  constexpr std::uint64_t kWindow = 20'000 * kChunk;
  for (const std::uint64_t extent : {kWindow + kChunk, 100 * kWindow}) {
    const Grid grid = Grid::make({{.extent = extent, .maxdim = extent, .chunk = kChunk}}).value();
    Box window{.rank = 1, .start = {0}, .step = {1}, .count = {kWindow}};
    StrideDetector detector;
    for (const std::uint64_t start : {kChunk - 2, kChunk - 1, kChunk}) {
      window.start[0] = start;
      detector.observe(grid, window);
    }
    EXPECT_EQ(detector.predict(grid, window, 4096).empty(), window.last(0) + 1 == extent);
  }
}

TEST(StrideDetector, BreaksOnAJumpButNotOnARepeat) {
  const Grid grid = square(200, 1);
  StrideDetector detector;
  std::vector<Event> events;
  for (const std::uint64_t row : {0, 1, 1, 2, 50, 7, 90}) events.push_back(detector.observe(grid, point(row, 0)));
  EXPECT_EQ(events, (std::vector{Event::kNone, Event::kAdvance, Event::kNone, Event::kAdvance, Event::kBreak,
                                 Event::kNone, Event::kNone}));
}

TEST(StrideDetector, AsksForMoreProofAfterEachWastedPrediction) {
  const Grid grid = square(10'000, 1);
  StrideDetector detector;
  const auto steps_to_prove = [&] {
    std::uint64_t steps = 0;
    while (detector.observe(grid, point(3 * steps, 0)) != Event::kAdvance) ++steps;
    EXPECT_EQ(detector.observe(grid, point(0, 77)), Event::kBreak);
    return steps;
  };
  for (std::uint64_t proof = 2; proof <= 4096; proof *= 2) {
    EXPECT_EQ(steps_to_prove(), std::min<std::uint64_t>(proof, 1024));
    detector.note_outcome(false);
  }
  detector.note_outcome(true);
  EXPECT_EQ(steps_to_prove(), 2U);
}

}  // namespace
}  // namespace h5jet::engine
