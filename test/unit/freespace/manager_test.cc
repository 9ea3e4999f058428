#include <gtest/gtest.h>

#include "support.h"

namespace h5jet::freespace {
namespace {

void release(Manager& manager, std::initializer_list<Range> ranges) {
  for (const Range range : ranges) ASSERT_TRUE(manager.release(range));
}

TEST(Manager, MergesBothWays) {
  Manager manager(kOnlyPlain, kBlock);
  release(manager, {{100, 10}, {120, 10}, {140, 5}, {110, 10}});
  EXPECT_EQ(layout_of(manager), "plain 100+30, plain 140+5");
}

TEST(Manager, RefusesWhatIsAlreadyFreeOrAbsurd) {
  Manager manager(kOnlyPlain, kBlock);
  release(manager, {{100, 10}});
  for (const Range range : {Range{109, 5}, {95, 6}, {102, 2}, {0, 500}, {200, UINT64_MAX}}) {
    EXPECT_FALSE(manager.release(range));
  }
  EXPECT_EQ(layout_of(manager), "plain 100+10");
}

TEST(Manager, TakesTheLowestBestFitOrExtends) {
  Manager manager(kOnlyPlain, kBlock);
  release(manager, {{100, 90}, {200, 50}, {300, 50}});
  std::uint64_t end = 1000;
  EXPECT_EQ(manager.allocate(values(40), end), 200);
  EXPECT_EQ(manager.allocate(values(91), end), 1000);
  EXPECT_EQ(end, 1091);
  EXPECT_EQ(layout_of(manager), "plain 100+90, plain 240+10, plain 300+50");
}

TEST(Manager, ExtendsFromTheStartOfAHoleAtTheEnd) {
  Manager manager(kOnlyPlain, kBlock);
  release(manager, {{900, 100}});
  std::uint64_t end = 1000;
  EXPECT_EQ(manager.allocate(values(150), end), 900);
  EXPECT_EQ(end, 1050);
}

TEST(Manager, AlignsAndKeepsThePadding) {
  Manager manager(kOnlyPlain, kBlock);
  release(manager, {{10, 70}, {100, 120}});
  std::uint64_t end = 1000;
  EXPECT_EQ(manager.allocate(values(64, 64), end), 128);
  EXPECT_EQ(manager.allocate(values(64, 64), end), 1024);
  EXPECT_EQ(layout_of(manager), "plain 10+70, plain 100+28, plain 192+28, plain 1000+24");
}

TEST(Manager, FindsAnAlignedFitBehindManyMisalignedOnes) {
  Manager manager(kOnlyPlain, kBlock);
  for (std::uint64_t i = 1; i <= 100; ++i) release(manager, {{i * 256 + 1, 64}});
  release(manager, {{100'001, 200}});
  std::uint64_t end = 200'000;
  EXPECT_EQ(manager.allocate(values(64, 64), end), 100'032);
}

TEST(BuiltIn, SectionsChangeClassWithTheirSize) {
  Manager manager(kBuiltIn, kBlock);
  release(manager, {{100, 3000}});
  EXPECT_EQ(layout_of(manager), "small 100+3000");
  release(manager, {{3100, 3000}});
  EXPECT_EQ(layout_of(manager), "plain 100+6000");
  release(manager, {{6100, 6000}});
  EXPECT_EQ(layout_of(manager), "punched 100+12000");
  std::uint64_t end = 100'000;
  EXPECT_EQ(manager.allocate(values(5000), end), 100);
  EXPECT_EQ(layout_of(manager), "plain 5100+7000");
}

TEST(BuiltIn, SmallAllocationsSharePlaceWhateverComesBetween) {
  Manager manager(kBuiltIn, kBlock);
  std::uint64_t end = 10'000;
  EXPECT_EQ(manager.allocate(metadata(2048), end), 10'000);
  const std::uint64_t large = manager.allocate(values(100'000), end);
  release(manager, {{10'300, 1748}, {large, 100'000}});
  EXPECT_EQ(layout_of(manager), "small 10300+7892, punched 18192+100000");
  EXPECT_EQ(manager.allocate(metadata(2048), end), 10'300);
}

TEST(BuiltIn, SmallAllocationsPreferScraps) {
  Manager manager(kBuiltIn, kBlock);
  release(manager, {{1000, 2100}, {10'000, 5000}});
  std::uint64_t end = 100'000;
  EXPECT_EQ(manager.allocate(values(2048), end), 1000);
}

TEST(BuiltIn, AnEmptiedSlabJoinsTheHolesAroundIt) {
  Manager manager(kBuiltIn, kBlock);
  std::uint64_t end = 50'000;
  manager.allocate(metadata(2048), end);
  const std::uint64_t large = manager.allocate(values(100'000), end);
  release(manager, {{large, 100'000}, {10'000, 42'048}});
  EXPECT_EQ(layout_of(manager), "punched 10000+148192");
}

TEST(BuiltIn, ClosingTrimsEveryClassAndCountsIt) {
  reset_space_stats();
  Manager manager(kBuiltIn, kBlock);
  std::uint64_t end = 50'000;
  manager.allocate(metadata(2048), end);
  EXPECT_EQ(manager.shrink(end, false), end);
  end += 20'000;
  release(manager, {{end - 20'000, 20'000}});
  EXPECT_EQ(manager.shrink(end, true), 52'048);
  EXPECT_EQ(tally_of_class("small").reused_bytes, 2048);
  EXPECT_EQ(tally_of_class("small").trimmed_bytes, 6144);
  EXPECT_EQ(tally_of_class("punched").trimmed_bytes, 20'000);
}

TEST(Manager, RestoresSectionsAndAdoptsThoseOfAMissingClass) {
  Manager first(kBuiltIn, kBlock);
  std::uint64_t end = 100'000;
  first.allocate(metadata(2048), end);
  release(first, {{100, 50}, {10'000, 20'000}});
  Manager same(kBuiltIn, kBlock);
  same.deserialize(first.serialize());
  EXPECT_EQ(same.serialize(), first.serialize());
  Manager fewer(kOnlyPlain, kBlock);
  fewer.deserialize(first.serialize());
  EXPECT_EQ(layout_of(fewer), "plain 100+50, plain 10000+20000, plain 102048+6144");
}

TEST(Manager, ReclassifiesForAnotherBlockSize) {
  Manager first(kBuiltIn, kBlock);
  release(first, {{10'000, 20'000}});
  Manager copied(kBuiltIn, 128 * kKiB);
  copied.deserialize(first.serialize());
  EXPECT_EQ(layout_of(copied), "plain 10000+20000");
}

}  // namespace
}  // namespace h5jet::freespace
