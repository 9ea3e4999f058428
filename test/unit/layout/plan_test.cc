// Plans against a model that goes element by element.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "layout/box_plan.h"
#include "layout/list_plan.h"
#include "layout/run_plan.h"
#include "layout/scatter.h"

namespace h5jet::layout {
namespace {

using Numbers = std::vector<std::uint64_t>;

// For each chunk, the pairs of an element in it and an element of the buffer.
using Pairs = std::map<ChunkId, std::vector<std::pair<std::uint64_t, std::uint64_t>>>;

class Plans : public testing::Test {
 protected:
  std::uint64_t between(std::uint64_t low, std::uint64_t high) { return low + (random_() % (high - low + 1)); }

  Grid random_grid() {
    std::vector<Axis> axes(between(1, 4));
    for (Axis& axis : axes) {
      axis.extent = between(1, 24 / axes.size());
      axis.maxdim = between(0, 1) == 0 ? axis.extent : UINT64_MAX;
      axis.chunk = between(0, 3) == 0 ? axis.extent : between(1, axis.extent + 2);
    }
    return Grid::make(axes).value();
  }

  Box random_box(const Grid& grid) {
    Box box{.rank = grid.rank()};
    for (int d = 0; d < box.rank; ++d) {
      const std::uint64_t extent = grid.axis(d).extent;
      const bool all = between(0, 2) == 0;
      box.start[d] = all ? 0 : between(0, extent - 1);
      box.step[d] = all ? 1 : between(1, 5);
      box.count[d] = all ? extent : between(1, ((extent - 1 - box.start[d]) / box.step[d]) + 1);
    }
    return box;
  }

  // A box of as many elements as `file`, in an array whose extent it sets. `simple` says that strides can pair them.
  Box random_memory(const Box& file, Coordinates& extent, bool& simple) {
    Numbers counts(file.count.begin(), file.count.begin() + file.rank);
    const std::uint64_t kind = between(0, 3);
    if (kind >= 2) std::ranges::shuffle(counts, random_);
    if (between(0, 1) == 0) std::erase(counts, 1);
    counts.insert(counts.begin() + between(0, counts.size()), 1);
    simple = kind < 3;
    Box box{.rank = static_cast<int>(counts.size())};
    for (int d = 0; d < box.rank; ++d) {
      const bool gaps = kind != 2;
      box.count[d] = counts[d];
      box.start[d] = gaps || d == 0 ? between(0, 2) : 0;
      box.step[d] = gaps ? between(1, 2) : 1;
      extent[d] = box.last(d) + 1 + (gaps ? between(0, 1) : 0);
    }
    return box;
  }

 private:
  std::mt19937_64 random_{1};
};

Coordinates extent_of(const Grid& grid) {
  Coordinates extent{};
  for (int d = 0; d < grid.rank(); ++d) extent[d] = grid.axis(d).extent;
  return extent;
}

// The row-major numbers of a box's elements.
Numbers elements_of(const Box& box, const Coordinates& extent) {
  Numbers numbers{0};
  for (int d = 0; d < box.rank; ++d) {
    for (const std::uint64_t outer : std::exchange(numbers, {})) {
      for (std::uint64_t i = 0; i < box.count[d]; ++i) {
        numbers.push_back((outer * extent[d]) + box.start[d] + (i * box.step[d]));
      }
    }
  }
  return numbers;
}

Pairs model(const Grid& grid, const Numbers& file, const Numbers& memory) {
  Pairs pairs;
  for (std::size_t i = 0; i < file.size(); ++i) {
    Coordinates element{};
    std::uint64_t rest = file[i];
    std::uint64_t offset = 0;
    std::uint64_t pitch = 1;
    for (int d = grid.rank() - 1; d >= 0; --d) {
      element[d] = rest % grid.axis(d).extent;
      rest /= grid.axis(d).extent;
      offset += element[d] % grid.axis(d).chunk * pitch;
      pitch *= grid.axis(d).chunk;
    }
    pairs[grid.chunk_at(element.data()).value()].emplace_back(offset, memory[i]);
  }
  return pairs;
}

void collect(const Plan& plan, std::size_t shares, Pairs& pairs) {
  std::set<ChunkId> seen;
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const Piece piece = plan.piece(index);
    EXPECT_TRUE(seen.insert(piece.chunk).second);
    auto& found = pairs[piece.chunk];
    const std::size_t before = found.size();
    for (std::size_t share = 0; share < shares; ++share) {
      plan.visit(index, {.index = share, .of = shares}, [&](const Rows& rows) {
        for (std::uint64_t i = 0; i < rows.count * rows.length; ++i) {
          const auto at = [&](const Placement& side) {
            return side.offset + (i / rows.length * side.row_step) + (i % rows.length * side.step);
          };
          found.emplace_back(at(rows.chunk), at(rows.memory));
        }
      });
    }
    EXPECT_EQ(found.size() - before, piece.elements);
  }
}

// Elements are their own numbers, so that each copy shows where it came from.
void check_copies(const Plan& plan, const Pairs& pairs, std::size_t chunk_elements, std::size_t memory_elements) {
  const record::Conversion copy = record::Conversion::identity(sizeof(std::uint64_t));
  const auto bytes = [](Numbers& numbers) { return reinterpret_cast<std::byte*>(numbers.data()); };
  Numbers source(std::max(chunk_elements, memory_elements));
  std::iota(source.begin(), source.end(), 1);
  for (std::size_t index = 0; index < plan.size(); ++index) {
    std::array<Numbers, 3> expected{Numbers(memory_elements), Numbers(chunk_elements), Numbers(memory_elements)};
    std::array<Numbers, 3> copied = expected;
    for (const auto& [in_chunk, in_memory] : pairs.at(plan.piece(index).chunk)) {
      expected[0][in_memory] = source[in_chunk];
      expected[1][in_chunk] = source[in_memory];
      expected[2][in_memory] = source[0];
    }
    const Part part{.plan = plan, .index = index};
    part.visit_stacks([&](const Stack& stack) { scatter(stack, copy, bytes(source), bytes(copied[0])); });
    gather(part, copy, bytes(source), bytes(copied[1]));
    scatter_repeated(part, copy, bytes(source), bytes(copied[2]));
    ASSERT_EQ(copied, expected);
  }
}

TEST_F(Plans, BoxesMatchTheModel) {
  int unmatched = 0;
  for (int round = 0; round < 3000; ++round) {
    SCOPED_TRACE(round);
    const Grid grid = random_grid();
    const Box box = random_box(grid);
    Coordinates extent{};
    bool simple = false;
    const Box memory = random_memory(box, extent, simple);
    const std::optional<Strides> strides = matching_strides(box, memory, extent);
    if (!strides) {
      ASSERT_FALSE(simple);
      ++unmatched;
      continue;
    }
    const Numbers places = elements_of(memory, extent);
    const Pairs expected = model(grid, elements_of(box, extent_of(grid)), places);
    const BoxPlan plan(grid, box, *strides);
    for (const std::size_t shares : {std::uint64_t{1}, between(2, 9)}) {
      Pairs pairs;
      collect(plan, shares, pairs);
      ASSERT_EQ(pairs, expected) << shares;
    }
    if (round % 4 == 0) check_copies(plan, expected, grid.chunk_elements(), places.back() + 2);
  }
  EXPECT_GT(unmatched, 0);
}

TEST_F(Plans, ListsMatchTheModel) {
  for (int round = 0; round < 2000; ++round) {
    SCOPED_TRACE(round);
    const Grid grid = random_grid();
    IndexLists lists(grid.rank());
    Numbers file{0};
    for (int d = 0; d < grid.rank(); ++d) {
      const std::uint64_t extent = grid.axis(d).extent;
      const std::uint64_t longest = between(0, 1) == 0 ? 1 : extent;
      for (std::uint64_t start = between(0, extent / 2); start < extent; start += between(0, 2)) {
        lists[d].push_back({.start = start, .length = between(1, std::min(longest, extent - start))});
        start += lists[d].back().length;
      }
      for (const std::uint64_t outer : std::exchange(file, {})) {
        for (const layout::Run& run : lists[d]) {
          for (std::uint64_t i = 0; i < run.length; ++i) file.push_back((outer * extent) + run.start + i);
        }
      }
    }
    const Box shape = shape_of(lists);
    Coordinates extent{};
    bool simple = false;
    const Box memory = random_memory(shape, extent, simple);
    if (!simple) continue;
    const Strides strides = matching_strides(shape, memory, extent).value();
    const Numbers places = elements_of(memory, extent);
    const Pairs expected = model(grid, file, places);
    const ListPlan plan(grid, lists, strides);
    for (const std::size_t shares : {std::uint64_t{1}, between(2, 9)}) {
      Pairs pairs;
      collect(plan, shares, pairs);
      for (auto& [chunk, found] : pairs) std::ranges::sort(found);  // a list plan goes box by box
      ASSERT_EQ(pairs, expected) << shares;
    }
    if (round % 4 == 0) check_copies(plan, expected, grid.chunk_elements(), places.back() + 2);
  }
}

TEST_F(Plans, AListOfWholeImagesCostsTheSameWhateverTheirSize) {
  const Grid grid = Grid::make({{.extent = 90, .maxdim = 90, .chunk = 1},
                                {.extent = 4000, .maxdim = 4000, .chunk = 4000},
                                {.extent = 3, .maxdim = 3, .chunk = 3}})
                        .value();
  const IndexLists lists{{{.start = 2, .length = 1}, {.start = 7, .length = 2}}, {{.length = 4000}}, {{.length = 3}}};
  const Strides strides = packed_strides(shape_of(lists), 0);
  Numbers lengths;
  ListPlan(grid, lists, strides).visit(1, {}, [&](const Rows& rows) { lengths.push_back(rows.length); });
  EXPECT_EQ(lengths, Numbers{12000});
  EXPECT_LT(ListPlan::footprint(grid, lists), 1000U);
}

TEST_F(Plans, PiecesAreInterleavedUpToTheFirstLongStretch) {
  const Grid grid = Grid::make({{.extent = 100, .maxdim = 100, .chunk = 10},
                                {.extent = 64, .maxdim = 64, .chunk = 8},
                                {.extent = 3, .maxdim = 3, .chunk = 1}})
                        .value();
  const Box box{.rank = 3, .start = {0, 0, 0}, .step = {1, 1, 1}, .count = {100, 64, 3}};
  const Strides strides = packed_strides(box, 0);
  const BoxPlan plan(grid, box, strides);
  EXPECT_EQ(plan.interleaved_pieces(1), 1U);
  EXPECT_EQ(plan.interleaved_pieces(24), 3U);
  EXPECT_EQ(plan.interleaved_pieces(25), 24U);
}

TEST_F(Plans, RunsMatchTheModelInWindowsOfAnySize) {
  for (int round = 0; round < 2000; ++round) {
    SCOPED_TRACE(round);
    const Grid grid = random_grid();
    std::uint64_t total = 1;
    for (int d = 0; d < grid.rank(); ++d) total *= grid.axis(d).extent;
    RunPlan plan(grid, between(1, 40));
    Numbers file;
    Numbers memory;
    Pairs pairs;
    const auto end_window = [&] {
      plan.seal();
      collect(plan, between(1, 3), pairs);
      plan.clear();
    };
    for (std::uint64_t runs = between(1, 8); runs > 0; --runs) {
      layout::Run run{.start = between(0, total - 1)};
      run.length = between(1, std::min<std::uint64_t>(total - run.start, 60));
      std::uint64_t place = between(0, 100);
      for (std::uint64_t i = 0; i < run.length; ++i) {
        file.push_back(run.start + i);
        memory.push_back(place + i);
      }
      while (run.length > 0) {
        const std::uint64_t taken = plan.add(run, place);
        run = {.start = run.start + taken, .length = run.length - taken};
        place += taken;
        if (run.length > 0) end_window();
      }
    }
    end_window();
    ASSERT_EQ(pairs, model(grid, file, memory));
  }
}

TEST_F(Plans, RunsNoticeAnElementOfTheBufferNamedTwice) {
  const Grid grid = Grid::make({{.extent = 100, .maxdim = 100, .chunk = 10}}).value();
  for (const std::uint64_t place : {0, 1, 19, 20}) {
    RunPlan plan(grid, 16);
    plan.add({.start = 5, .length = 15}, 5);
    plan.add({.start = 50, .length = 5}, place);
    plan.seal();
    EXPECT_EQ(plan.memory_overlaps(), place == 1 || place == 19) << place;
  }
}

TEST_F(Plans, AWholeChunkThatIsUnbrokenInMemoryIsOneRow) {
  const Grid grid =
      Grid::make({{.extent = 9, .maxdim = 9, .chunk = 3}, {.extent = 8, .maxdim = 8, .chunk = 8}}).value();
  const Box box{.rank = 2, .start = {0, 0}, .step = {1, 1}, .count = {9, 8}};
  const Strides strides = packed_strides(box, 0);
  Numbers lengths;
  BoxPlan(grid, box, strides).visit(1, {}, [&](const Rows& rows) { lengths.push_back(rows.length); });
  EXPECT_EQ(lengths, Numbers{24});
}

TEST_F(Plans, ABoxReachesTheEndOfAVastAxis) {
  constexpr std::uint64_t kExtent = UINT64_MAX - 1;
  const Grid grid = Grid::make({{.extent = kExtent, .maxdim = UINT64_MAX, .chunk = 1000}}).value();
  for (const std::uint64_t step : {std::uint64_t{1}, std::uint64_t{700}, kExtent / 3}) {
    const Box box{.rank = 1, .start = {kExtent - 1 - (2 * step)}, .step = {step}, .count = {3}};
    const Strides strides = packed_strides(box, 0);
    Pairs pairs;
    collect(BoxPlan(grid, box, strides), 1, pairs);
    EXPECT_EQ(pairs, model(grid, elements_of(box, extent_of(grid)), {0, 1, 2})) << step;
  }
}

}  // namespace
}  // namespace h5jet::layout
