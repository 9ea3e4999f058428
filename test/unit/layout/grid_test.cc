// The numbering of chunks.
#include "layout/grid.h"

#include <gtest/gtest.h>

namespace h5jet::layout {
namespace {

constexpr std::uint64_t kUnlimited = UINT64_MAX;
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

}  // namespace
}  // namespace h5jet::layout
