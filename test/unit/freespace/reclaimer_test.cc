// The reclaimer under a stand-in for HDF5, with a power failure or an error at every step.
#include "freespace/reclaimer.h"

#include <gtest/gtest.h>

#include <random>

#include "freespace/superblock.h"
#include "support.h"

namespace h5jet::freespace {
namespace {

constexpr std::uint64_t kBase = 512;
constexpr std::uint64_t kTable = kBase + 48;  // the stand-in's only metadata: the range of each object
constexpr std::size_t kObjects = 6;
using Table = std::array<Range, kObjects>;

Verdict clear(std::span<const Range>) { return Verdict::clear; }

std::vector<std::byte> contents_of(std::size_t object, Range range) { return {range.size, std::byte(object + 1)}; }

Table table_of(const Disk& disk) {
  Table table;
  EXPECT_TRUE(disk.read(kTable, std::as_writable_bytes(std::span(table))));
  return table;
}

MemoryDisk empty_file() {
  MemoryDisk disk;
  disk.put_superblock(Range::between(kBase, kTable + sizeof(Table)));
  disk.put(kTable, std::vector<std::byte>(sizeof(Table)));
  disk.settle();
  return disk;
}

// Replaces some objects. New values are synced before they are listed, so that only the reclaimer can lose any.
bool update(MemoryDisk& disk, std::mt19937& random) {
  std::uint64_t end = read_allocated_range(disk)->end();
  disk.now.bytes.resize(end);
  Reclaimer reclaimer(disk, kBuiltIn, Range::between(kBase, end), false, clear);
  Table table = table_of(disk);
  std::vector<Range> freed;
  for (std::size_t object = 0; object < kObjects; ++object) {
    if (random() % 2 == 0) continue;
    if (!table[object].empty()) freed.push_back(std::exchange(table[object], {}));
    if (random() % 3 == 0) continue;
    const std::uint64_t size = 1 + random() % (object % 2 ? 3000 : 20'000);
    const std::optional<std::uint64_t> offset = reclaimer.allocate(values(size), end);
    table[object] = {offset ? *offset : std::exchange(end, end + size), size};
    std::vector<std::byte> found(size);
    if (offset && disk.read(*offset, found)) {
      EXPECT_EQ(std::ranges::count(found, std::byte{0}), size);
    }
    disk.put(table[object].offset, contents_of(object, table[object]));
  }
  if (end > disk.now.bytes.size()) disk.put(end - 1, std::array{std::byte{0}});
  disk.settle();
  disk.put_superblock(Range::between(kBase, end));
  disk.settle();
  disk.put(kTable, std::as_bytes(std::span(table)));
  reclaimer.learn(freed, end, clear);
  disk.put_superblock(Range::between(kBase, reclaimer.plan_close(end).value_or(end)));
  return reclaimer.finish_close();
}

// Every listed object is whole, and no ledger offers a byte of one.
void expect_sound(const Image& image) {
  MemoryDisk disk;
  disk.now = image;
  const FoundLedger found = find_ledger(disk, *read_allocated_range(disk));
  std::vector<Range> offered = found.ledger.sorted_ranges();
  if (found.state == LedgerState::valid) offered.push_back(found.ledger.place());
  const Table table = table_of(disk);
  for (std::size_t object = 0; object < kObjects; ++object) {
    std::vector<std::byte> bytes(table[object].size);
    EXPECT_TRUE(disk.read(table[object].offset, bytes) && bytes == contents_of(object, table[object]));
    EXPECT_FALSE(overlaps(offered, table[object]));
  }
}

// The worst disk for erasing: the latest write arrives, and any of the earlier ones that were not synced do not.
TEST(Reclaimer, APowerFailureAtAnyStepLosesOnlySpace) {
  MemoryDisk disk = empty_file();
  std::mt19937 random(1);
  int images = 0;
  disk.after_change = [&] {
    for (int trial = 0; trial < 8; ++trial, ++images) {
      Image image = disk.synced;
      for (const MemoryDisk::Change& change : disk.unsynced) {
        if (&change == &disk.unsynced.back() || (trial != 0 && random() % 2 == 0)) change(image);
      }
      expect_sound(image);
    }
  };
  for (int round = 0; round < 60 && !HasFailure(); ++round) ASSERT_TRUE(update(disk, random));
  EXPECT_GT(images, 4000);
  EXPECT_LT(disk.now.bytes.size(), 150'000);
}

TEST(Reclaimer, NothingIsReusedUntilTheLedgerIsDurablyGone) {
  MemoryDisk disk = empty_file();
  std::mt19937 random(2);
  while (find_ledger(disk, *read_allocated_range(disk)).state != LedgerState::valid) update(disk, random);
  disk.settle();
  const Range allocated = *read_allocated_range(disk);
  std::uint64_t end = allocated.end();
  ASSERT_TRUE(Reclaimer(disk, kBuiltIn, allocated, false, clear).allocate(values(10), end));
  disk.now = disk.synced;
  EXPECT_EQ(find_ledger(disk, allocated).state, LedgerState::stale);
}

TEST(Reclaimer, AnErrorAtAnyStepLosesOnlySpace) {
  reset_space_stats();
  for (int call = 0; call < 100 && !HasFailure(); ++call) {
    MemoryDisk disk = empty_file();
    disk.failing_call = call;
    std::mt19937 random(3);
    for (int round = 0; round < 15; ++round) {
      EXPECT_TRUE(update(disk, random));
      expect_sound(disk.now);
    }
    EXPECT_LT(disk.failing_call, 0);
  }
  EXPECT_GT(value_of(SpaceCounter::stopped_error), 50);
}

struct OneHole : testing::Test {
  static constexpr Range kHole{10'000, 20'000};
  MemoryDisk disk = empty_file();
  Range allocated = Range::between(kBase, 50'000);

  void SetUp() override {
    reset_space_stats();
    disk.put(kTable, std::vector<std::byte>(allocated.end() - kTable, std::byte{1}));
    disk.put_superblock(allocated);
  }
  bool open_and_close(std::vector<Range> holes, const HoleCheck& check = clear, bool fresh = false) {
    Reclaimer reclaimer(disk, kBuiltIn, allocated, fresh, check);
    reclaimer.learn(std::move(holes), allocated.end(), check);
    allocated = Range::between(kBase, reclaimer.plan_close(allocated.end()).value_or(allocated.end()));
    disk.put_superblock(allocated);
    return reclaimer.finish_close();
  }
  void expect_untouched(std::vector<Range> holes, const HoleCheck& check = clear, bool fresh = false) {
    const Image before = disk.now;
    EXPECT_TRUE(open_and_close(std::move(holes), check, fresh));
    EXPECT_TRUE(disk.now == before);
  }
};

TEST_F(OneHole, IsPunchedAndRecordedAndTheTailTrimmed) {
  ASSERT_TRUE(open_and_close({{40'000, 10'000}, kHole}));
  const Ledger ledger = find_ledger(disk, allocated).ledger;
  EXPECT_EQ(ledger.sorted_ranges(), std::vector{kHole});
  EXPECT_EQ(ledger.offset, 40'000);
  EXPECT_EQ(disk.now.bytes.size(), ledger.place().end());
  EXPECT_EQ(tally_of_class("punched").punched_bytes, 4 * kBlock);
  expect_untouched({});
}

TEST_F(OneHole, CrumbsInAFreshFileAreNotRecorded) { expect_untouched({{1000, 2000}}, clear, true); }

TEST_F(OneHole, IsLeftAloneUnlessTheCheckPasses) {
  expect_untouched({kHole}, [](auto) { return Verdict::overlap; });
  expect_untouched({kHole}, [](auto) { return Verdict::unknown; });
  expect_untouched({kHole, {29'999, 10}});
  expect_untouched({{45'000, 10'000}});
  EXPECT_EQ(value_of(SpaceCounter::stopped_overlap), 3);
  EXPECT_EQ(value_of(SpaceCounter::stopped_error), 1);
}

TEST_F(OneHole, ALedgerInsideAnObjectIsStale) {
  ASSERT_TRUE(open_and_close({kHole}));
  const Range object = Range::between(allocated.end() - 1, allocated.end());
  expect_untouched({{35'000, 5000}},
                   [&](auto holes) { return overlaps(holes, object) ? Verdict::overlap : Verdict::clear; });
  EXPECT_EQ(value_of(SpaceCounter::ledgers_stale), 1);
}

TEST_F(OneHole, IsForgottenWhenHdf5Allocates) {
  Reclaimer reclaimer(disk, kOnlyPlain, allocated, false, clear);
  std::uint64_t end = allocated.end();
  reclaimer.learn({kHole}, end, clear);
  EXPECT_EQ(reclaimer.allocate(values(100), end), allocated.end());
  EXPECT_EQ(reclaimer.plan_close(end).value_or(end), end);
}

TEST_F(OneHole, IsNotUsedOnceHdf5HasLoweredTheEndOverTheLedger) {
  ASSERT_TRUE(open_and_close({kHole}));
  std::uint64_t end = 45'000;
  EXPECT_FALSE(Reclaimer(disk, kBuiltIn, allocated, false, clear).allocate(values(10'000), end));
  EXPECT_EQ(value_of(SpaceCounter::stopped_overlap), 1);
}

TEST_F(OneHole, NothingIsPunchedIfTheSuperblockWasNotWritten) {
  Reclaimer reclaimer(disk, kBuiltIn, allocated, false, clear);
  reclaimer.learn({kHole}, allocated.end(), clear);
  ASSERT_TRUE(reclaimer.plan_close(allocated.end()));
  EXPECT_TRUE(reclaimer.finish_close());
  EXPECT_EQ(tally_of_class("punched").punched_bytes, 0);
}

TEST_F(OneHole, ASyncThatLostWritesFailsTheClose) {
  disk.sync_result = SyncResult::lost_writes;
  EXPECT_FALSE(open_and_close({kHole}));
  EXPECT_EQ(tally_of_class("punched").punched_bytes, 0);
}

}  // namespace
}  // namespace h5jet::freespace
