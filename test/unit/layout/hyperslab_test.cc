// Hyperslabs, their index and their projections, against lists of coordinates.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "layout/hyperslab_index.h"
#include "layout/projection.h"

namespace h5jet::layout {
namespace {

using List = std::vector<std::uint64_t>;

class RandomSlabs : public testing::Test {
 protected:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  Slab slab(std::uint64_t largest_block) {
    const std::uint64_t block = 1 + below(largest_block);
    return Slab::make(below(30), block + below(7), 1 + below(9), block).value();
  }

  static List listed(const Slab& slab) {
    List list;
    for (std::uint64_t i = 0; i < slab.size(); ++i) list.push_back(slab.at(i));
    return list;
  }
  static List common(const Slab& first, const Slab& second) {
    List both;
    std::ranges::set_intersection(listed(first), listed(second), std::back_inserter(both));
    return both;
  }

 private:
  std::mt19937_64 random_{1};
};

TEST(Slab, RefusesWhatHdf5CannotSelect) {
  EXPECT_FALSE(Slab::make(0, 1, 0, 1));
  EXPECT_FALSE(Slab::make(0, 2, 2, 3));
  EXPECT_FALSE(Slab::make(5, UINT64_MAX / 2, 4, 1));
  EXPECT_TRUE(Slab::make(0, 3, 2, 3).value().is_progression());
}

TEST_F(RandomSlabs, IntersectWhenTheyShareACoordinate) {
  for (int round = 0; round < 20000; ++round) {
    const Slab first = slab(3);
    const Slab second = slab(3);
    ASSERT_EQ(first.intersects(second), !common(first, second).empty()) << round;
  }
}

TEST_F(RandomSlabs, ClipABoxToTheCommonCoordinates) {
  for (int round = 0; round < 20000; ++round) {
    const Slab wanted = slab(1);
    const Slab mapped = slab(1);
    PlacedBox placed{.box = {.rank = 1, .start = {wanted.first()}, .step = {wanted.stride()}, .count = {wanted.size()}},
                     .memory = {.offset = 7, .stride = {3}}};
    const List expected = common(wanted, mapped);
    ASSERT_EQ(clip(placed, {mapped}), !expected.empty()) << round;
    if (expected.empty()) continue;
    ASSERT_EQ(listed(hyperslab_of(placed.box)[0]), expected) << round;
    for (std::size_t i = 0; i < expected.size(); ++i)
      ASSERT_EQ(placed.memory.offset + (i * placed.memory.stride[0]), 7 + (3 * wanted.count_below(expected[i])));
  }
}

TEST_F(RandomSlabs, AreFoundByTheirBounds) {
  std::vector<Hyperslab> all;
  all.reserve(201);
  for (int i = 0; i < 201; ++i) all.push_back({Slab::make(below(300), 1, 1 + below(9), 1).value(), slab(2)});
  const HyperslabIndex index(all);
  std::vector<std::size_t> found;
  for (std::size_t round = 0; round < all.size(); ++round) {
    const Box box{.rank = 2, .start = {below(300), below(60)}, .step = {1, 2}, .count = {1 + below(20), 1 + below(5)}};
    std::vector<std::size_t> expected;
    bool overlaps = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto meets = [&](int d) { return all[i][d].first() <= box.last(d) && all[i][d].last() >= box.start[d]; };
      if (meets(0) && meets(1)) expected.push_back(i);
      overlaps = overlaps || (i != round && intersect(all[i], all[round]));
    }
    index.find(box, found);
    ASSERT_EQ(found, expected);
    ASSERT_EQ(index.overlaps_another(round), overlaps);
  }
}

}  // namespace
}  // namespace h5jet::layout
