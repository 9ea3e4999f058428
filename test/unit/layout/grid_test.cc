// The numbering of chunks, and walks across them.
#include "layout/grid.h"

#include <gtest/gtest.h>

#include "layout/walk.h"

namespace h5jet::layout {
namespace {

constexpr std::uint64_t kUnlimited = UINT64_MAX;
using Event = Walk::Event;
using Chunks = std::vector<ChunkId>;

ChunkId chunk_at(const Grid& grid, const Coordinates& element) { return grid.chunk_at(element.data()).value(); }

TEST(Grid, KeepsItsNumbersWhenItGrows) {
  Grid grid = Grid::make({{.extent = 5, .maxdim = kUnlimited, .chunk = 2},
                          {.extent = 7, .maxdim = 20, .chunk = 3},
                          {.extent = 4, .maxdim = kUnlimited, .chunk = 4}})
                  .value();
  Chunks before;
  for (std::uint64_t i = 0; i < 9; ++i) {
    before.push_back(chunk_at(grid, {i / 3 * 2, i % 3 * 3, 3}));
    EXPECT_EQ(grid.position_of(before.back()), i);
  }
  EXPECT_EQ(grid.chunk_count(), 9U);

  const Coordinates grown{2'000'000'000, 20, 2'000'000'000};
  ASSERT_TRUE(grid.can_number(grown.data()));
  grid.resize(grown.data());
  for (std::uint64_t i = 0; i < 9; ++i) EXPECT_EQ(chunk_at(grid, {i / 3 * 2, i % 3 * 3, 3}), before[i]);
  const ChunkId last = chunk_at(grid, {grown[0] - 1, 19, grown[2] - 1});
  EXPECT_EQ(grid.position_of(last), grid.chunk_count() - 1);
  EXPECT_EQ(grid.box_of(last).last(2), grown[2] - 1);
  EXPECT_FALSE(grid.can_number(Coordinates{std::uint64_t{1} << 40U, 20, 4}.data()));
}

TEST(Grid, ClipsEdgeChunks) {
  const Grid grid =
      Grid::make({{.extent = 5, .maxdim = 7, .chunk = 4}, {.extent = 5, .maxdim = 9, .chunk = 3}}).value();
  const ChunkId corner = chunk_at(grid, {4, 4});
  const Box box = grid.box_of(corner);
  EXPECT_EQ((Chunks{box.start[0], box.start[1], box.count[0], box.count[1]}), (Chunks{4, 3, 1, 2}));
  EXPECT_EQ(grid.chunk_elements(), 12U);
  EXPECT_EQ(grid.elements_inside_extent(corner), 2U);
  EXPECT_EQ(grid.elements_inside_maxdims(corner), 9U);
  EXPECT_FALSE(grid.chunk_at(Coordinates{4, 5}.data()));
}

TEST(Grid, RefusesWhatItCannotNumber) {
  const Axis wide{.extent = std::uint64_t{1} << 32U, .maxdim = kUnlimited, .chunk = 1};
  const Axis thick{.extent = 1, .maxdim = 1, .chunk = std::uint64_t{1} << 32U};
  const Axis empty{.extent = 0, .maxdim = kUnlimited, .chunk = 2};
  EXPECT_FALSE(Grid::make({}));
  EXPECT_FALSE(Grid::make({wide, wide}));
  EXPECT_FALSE(Grid::make({thick, thick}));
  EXPECT_FALSE(Grid::make({{.extent = 1, .maxdim = 1, .chunk = 0}}));
  EXPECT_FALSE(Grid::make({{.extent = 2, .maxdim = 1, .chunk = 1}}));
  EXPECT_FALSE(Grid::make(std::vector(kMaxRank + 1, empty)));
  EXPECT_EQ(Grid::make(std::vector(kMaxRank, empty)).value().chunk_count(), 0U);
}

Grid square(std::uint64_t extent, std::uint64_t chunk) {
  return Grid::make(std::vector<Axis>(2, {.extent = extent, .maxdim = extent, .chunk = chunk})).value();
}

Box point(std::uint64_t row, std::uint64_t column) {
  return {.rank = 2, .start = {row, column}, .step = {1, 1}, .count = {1, 1}};
}

TEST(Walk, ForecastsAnyAxisStrideAndDirection) {
  const Grid grid = square(200, 8);
  for (const std::int64_t down : {-19, -8, -1, 0, 1, 3, 8}) {
    for (const std::int64_t across : {-3, 0, 1, 19}) {
      if (down == 0 && across == 0) continue;
      SCOPED_TRACE(testing::Message() << down << ", " << across);
      std::vector<Box> path;
      for (Box box = point(101, 98); box.start[0] < 200 && box.start[1] < 200;) {
        path.push_back(std::exchange(box, point(box.start[0] + down, box.start[1] + across)));
      }
      Walk walk;
      for (std::size_t i = 0; i < path.size(); ++i) {
        const Event event = walk.observe(grid, path[i]);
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
        ASSERT_EQ(walk.forecast(grid, path[i], 5), expected) << i;
      }
    }
  }
}

TEST(Walk, ForecastsEveryChunkOfASlabUpToTheEdge) {
  const Grid grid = square(22, 8);
  Box slab{.rank = 2, .start = {0, 0}, .step = {1, 1}, .count = {4, 22}};
  Walk walk;
  walk.observe(grid, slab);
  slab.start[0] = 4;
  ASSERT_EQ(walk.observe(grid, slab), Event::kAdvance);
  Chunks expected;
  for (std::uint64_t i = 3; i < 9; ++i) expected.push_back(chunk_at(grid, {i / 3 * 8, i % 3 * 8}));
  EXPECT_EQ(walk.forecast(grid, slab, 100), expected);
}

// Were the work not bounded, these would visit 10^10 chunks and more.
TEST(Walk, ForecastsASlidingWindowInTimeLinearInItsSize) {
  constexpr std::uint64_t kChunk = 1 << 20;
  constexpr std::uint64_t kWindow = 20'000 * kChunk;
  for (const std::uint64_t extent : {kWindow + kChunk, 100 * kWindow}) {
    const Grid grid = Grid::make({{.extent = extent, .maxdim = extent, .chunk = kChunk}}).value();
    Box window{.rank = 1, .start = {0}, .step = {1}, .count = {kWindow}};
    Walk walk;
    for (const std::uint64_t start : {kChunk - 2, kChunk - 1, kChunk}) {
      window.start[0] = start;
      walk.observe(grid, window);
    }
    EXPECT_EQ(walk.forecast(grid, window, 4096).empty(), window.last(0) + 1 == extent);
  }
}

TEST(Walk, BreaksOnAJumpButNotOnARepeat) {
  const Grid grid = square(200, 1);
  Walk walk;
  std::vector<Event> events;
  for (const std::uint64_t row : {0, 1, 1, 2, 50, 7, 90}) events.push_back(walk.observe(grid, point(row, 0)));
  EXPECT_EQ(events, (std::vector{Event::kNone, Event::kAdvance, Event::kNone, Event::kAdvance, Event::kBreak,
                                 Event::kNone, Event::kNone}));
}

TEST(Walk, AsksForMoreProofAfterEachWastedForecast) {
  const Grid grid = square(10'000, 1);
  Walk walk;
  const auto steps_to_prove = [&] {
    std::uint64_t steps = 0;
    while (walk.observe(grid, point(3 * steps, 0)) != Event::kAdvance) ++steps;
    EXPECT_EQ(walk.observe(grid, point(0, 77)), Event::kBreak);
    return steps;
  };
  for (std::uint64_t proof = 2; proof <= 4096; proof *= 2) {
    EXPECT_EQ(steps_to_prove(), std::min<std::uint64_t>(proof, 1024));
    walk.judge(false);
  }
  walk.judge(true);
  EXPECT_EQ(steps_to_prove(), 2U);
}

}  // namespace
}  // namespace h5jet::layout
