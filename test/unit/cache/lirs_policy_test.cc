// What the LIRS policy does beyond the contract of every policy. bench/hit_rates checks whole traces.
#include <gtest/gtest.h>

#include "cache/eviction_history.h"
#include "cache/policy.h"
#include "test/unit/cache/policy_harness.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kChunk = PolicyHarness::kChunk;

PolicyHarness lirs_cache(std::size_t chunks, float w0 = 0.75F) {
  PolicyHarness cache(make_lirs_policy(chunks * kChunk), chunks * kChunk);
  cache.model.w0 = w0;
  return cache;
}

// The first victim among ten chunks, of which the first `unfinished` have had `used_bytes` used.
std::optional<std::uint64_t> first_victim(float w0, std::size_t unfinished, std::size_t used_bytes = kChunk / 2,
                                          bool dirty = false) {
  PolicyHarness cache = lirs_cache(100, w0);
  cache.model.dirty = dirty;
  cache.scan(0, unfinished, used_bytes);
  cache.scan(unfinished, 10 - unfinished);
  return cache.evict();
}

TEST(LirsPolicy, W0IsHowFarItLooksForAFinishedChunk) {
  EXPECT_EQ(first_victim(0, 1), 0U);
  EXPECT_EQ(first_victim(0.25F, 2), 2U);
  EXPECT_EQ(first_victim(0.25F, 3), 0U);
  EXPECT_EQ(first_victim(0.75F, 7), 7U);
  EXPECT_EQ(first_victim(0.75F, 8), 0U);
  EXPECT_EQ(first_victim(1, 9), 9U);
  EXPECT_EQ(first_victim(1, 10), 0U);
}

TEST(LirsPolicy, SparesAProbedChunkOnlyIfItIsDirtyOrW0IsOne) {
  EXPECT_EQ(first_victim(0.75F, 1, 8), 0U);
  EXPECT_EQ(first_victim(0.75F, 1, 8, true), 1U);
  EXPECT_EQ(first_victim(1, 1, 8), 1U);
}

TEST(LirsPolicy, EachChunkHasItsOwnW0) {
  PolicyHarness cache = lirs_cache(100, 0);
  cache.touch(0);
  cache.model.w0 = 1;
  cache.touch(1);
  EXPECT_EQ(cache.evict(), 1U);
}

TEST(LirsPolicy, SmallUsesAddUpToASweepAndThenFinishTheChunk) {
  for (const std::size_t uses : {kChunk / 16, kChunk / 8}) {
    PolicyHarness cache = lirs_cache(100);
    for (std::size_t i = 0; i < uses; ++i) cache.touch(0, 8);
    cache.touch(1);
    EXPECT_EQ(cache.evict(), uses * 8 == kChunk ? 0U : 1U);
  }
}

TEST(LirsPolicy, StopsSparingAChunkThatWasAbandoned) {
  PolicyHarness cache = lirs_cache(10);
  cache.scan(100, 10);
  cache.touch(0, kChunk / 2);
  cache.scan(200, 20);
  EXPECT_TRUE(cache.holds(0));
  cache.scan(300, 30);
  EXPECT_FALSE(cache.holds(0));
}

TEST(LirsPolicy, OnePassIsOneReferenceHoweverItIsMade) {
  PolicyHarness cache = lirs_cache(100);
  cache.scan(0, 90);
  cache.scan(0, 90);
  for (std::uint64_t band = 1000; band < 2000; band += 2) {
    cache.scan(band, 2, 0);
    for (int row = 0; row < 4; ++row) cache.scan(band, 2, kChunk / 4);
  }
  EXPECT_EQ(cache.scan(0, 90), 90U);
}

TEST(LirsPolicy, ALoopHitsWhenThereIsLessRoomThanCapacity) {
  PolicyHarness cache = lirs_cache(400);
  cache.room = 200 * kChunk;
  for (int round = 0; round < 20; ++round) cache.scan(0, 300);
  EXPECT_GE(cache.scan(0, 300), 185U);
}

TEST(LirsPolicy, ALoopHitsWhenRoomIsMadeForManyChunksAtOnce) {
  PolicyHarness cache = lirs_cache(200);
  std::size_t hits = 0;
  for (int round = 0; round < 20; ++round) {
    hits = 0;
    for (std::uint64_t id = 0; id < 300; ++id) {
      if (!cache.holds(id) && cache.bytes == cache.room) {
        for (int i = 0; i < 20; ++i) cache.evict();
      }
      hits += cache.scan(id, 1);
    }
  }
  EXPECT_GE(hits, 165U);
}

TEST(LirsPolicy, ALoopHitsInACacheOfThreeChunks) {
  PolicyHarness cache = lirs_cache(3);
  std::size_t hits = 0;
  for (int round = 0; round < 100; ++round) hits += cache.scan(0, 4);
  EXPECT_GE(hits, 190U);
}

TEST(LirsPolicy, AScanOfLargeChunksLeavesSmallHotOnes) {
  PolicyHarness cache = lirs_cache(4);
  const Resident large = cache.model;
  cache.model = {.bytes = kKiB, .pass_bytes = kKiB};
  cache.scan(0, 2000, kKiB);
  cache.scan(0, 2000, kKiB);
  cache.model = large;
  cache.scan(10'000, 100);
  EXPECT_EQ(cache.scan(0, 2000, kKiB), 2000U);
}

TEST(EvictionHistory, RecallsOnceWhatItWasToldAcrossResizesAndTheClockWrapping) {
  constexpr std::uint64_t kNow = (std::uint64_t{1} << 32) + 10;
  EvictionHistory history;
  history.grow_for(1);
  for (std::uint64_t id = 0; id < 50; ++id) history.remember(id, {kNow - id, 3 * id, id % 2 == 0}, kNow);
  for (std::size_t residents = 1; residents < 5000; ++residents) history.grow_for(residents);
  for (std::uint64_t id = 0; id < 50; ++id) {
    if (id == 25) {
      for (std::size_t residents = 5000; residents > 0; --residents) history.shrink_for(residents, kNow);
    }
    const auto memory = history.recall(id, kNow);
    ASSERT_TRUE(memory) << id;
    EXPECT_EQ(memory->last_use, kNow - id);
    EXPECT_EQ(memory->progress, 3 * id);
    EXPECT_EQ(memory->demoted, id % 2 == 0);
    EXPECT_FALSE(history.recall(id, kNow));
  }
}

// Its memory is part of the bookkeeping that the budget counts for each buffer.
TEST(EvictionHistory, StaysInProportionToTheResidents) {
  const auto bound = [](std::size_t residents) { return 4096 + (residents * 96); };
  EvictionHistory history;
  for (std::size_t residents = 1; residents <= 70'000; ++residents) {
    history.grow_for(residents);
    history.remember(residents, {}, 0);
    ASSERT_LE(history.bytes(), bound(residents));
  }
  for (std::size_t residents = 70'000; residents-- > 0;) {
    history.shrink_for(residents, 0);
    ASSERT_LE(history.bytes(), bound(residents));
  }
}

}  // namespace
}  // namespace h5jet::cache
