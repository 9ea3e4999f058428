#include <gtest/gtest.h>

#include "test/unit/engine/support.h"

namespace h5jet::engine::fake {
namespace {

using Order = std::vector<ChunkId>;

TEST(Write, CommitsFinishedChunksFirstAndOnlyWhenAsked) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 10);
  for (const Spans& spans : {Dataset::point(7), data.whole(4), Dataset::point(12), data.whole(1, 2)}) {
    EXPECT_EQ(data.write(spans), kServed);
  }
  let_worker_catch_up(rig.runtime);
  EXPECT_EQ(data.read(data.whole(0, 14)), kServed);
  EXPECT_EQ(data.file.commits, Order{});
  EXPECT_FALSE(rig.write_behind.empty());
  data.commit();
  EXPECT_EQ(data.file.commits, (Order{4, 1, 2, 7, 12}));
  EXPECT_EQ(data.file.unencoded_commits, 0U);
  EXPECT_TRUE(data.file_matches_model());
  EXPECT_TRUE(rig.write_behind.empty());
  EXPECT_EQ(rig.cache.dirty_quota().used(), 0U);
}

TEST(Write, FreesTheSmallestPlacesFirstInAFileThatReusesHoles) {
  for (const std::size_t failures : {0, 1}) {
    Rig rig;
    Dataset data(rig.write_behind, {.chunk_bytes = 64 * kKiB}, 5);
    data.file.replaced_sizes = {900, 300, 700, 300, 100, 0};
    data.file.commits_to_fail = failures;
    EXPECT_EQ(data.write(data.whole(0, 6)), kServed);
    data.commit();
    if (failures == 0) {
      EXPECT_EQ(data.file.commits, (Order{5, 4, 1, 3, 2, 0}));
    } else {
      data.commit();
    }
    EXPECT_FALSE(data.file.broke_retry_order);
    EXPECT_TRUE(data.file_matches_model());
    EXPECT_EQ(rig.cache.dirty_quota().used(), 0U);
  }
}

TEST(Write, LoadsAChunkAtMostOnce) {
  for (const Route route : kRoutes) {
    Rig rig;
    Dataset data(rig.write_behind, {.route = route}, 3);
    EXPECT_EQ(data.write(data.whole(0)), kServed);
    EXPECT_EQ(data.file.locates, 0U);
    EXPECT_EQ(data.read(Dataset::point(2)), kServed);
    for (std::size_t offset = 0; offset < 1024; offset += 64) {
      EXPECT_EQ(data.write({{1, offset, 64}, {2, offset, 64}}), kServed);
      if (offset == 512) data.commit();
    }
    data.commit();
    EXPECT_EQ(data.file.locates, 2U);
    EXPECT_EQ(data.file.commits, (Order{0, 1, 2, 1, 2}));
    EXPECT_TRUE(data.file_matches_model());
  }
}

TEST(Write, StoresAChunkThatIsRewrittenOften) {
  Rig rig;
  Dataset data(rig.write_behind, {.chunk_bytes = 256 * kKiB}, 0);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(data.write(data.whole(0)), kServed);
  data.commit();
  EXPECT_EQ(data.file.commits, Order{0});
  EXPECT_TRUE(data.file_matches_model());

  const Tally revalidations(Counter::revalidations);
  data.array.invalidate();
  EXPECT_EQ(data.read(data.whole(0)), kServed);
  EXPECT_EQ(*revalidations, 1U);
}

TEST(Write, StreamsManyBudgetsInOrder) {
  const std::uint64_t earlier_peak = value_of(Counter::peak_bytes);
  Rig rig(kMiB);
  Dataset data(rig.write_behind, {.chunk_bytes = 16 * kKiB}, 0);
  EXPECT_EQ(data.write(data.whole(0, 320)), kServed);
  data.commit();
  EXPECT_EQ(data.file.commits.size(), 320U);
  EXPECT_TRUE(std::ranges::is_sorted(data.file.commits));
  EXPECT_EQ(data.file.unencoded_commits, 0U);
  EXPECT_TRUE(data.file_matches_model());
  EXPECT_FALSE(rig.cache.find(data.array.key(200))) << "only the last ones stay";
  EXPECT_TRUE(rig.cache.find(data.array.key(319)));
  EXPECT_LE(value_of(Counter::peak_bytes), std::max(earlier_peak, kMiB));
}

TEST(Write, QueuesMoreOnlyAsWritesFollowEachOther) {
  Rig rig(256 * kMiB);
  Dataset data(rig.write_behind, {.chunk_bytes = 256 * kKiB}, 0);
  const std::size_t step = 4 * kMiB / cache::BufferPool::footprint(256 * kKiB);
  EXPECT_EQ(data.write(data.whole(0, 24)), kServed);
  EXPECT_EQ(data.array.dirty().size(), step);
  EXPECT_EQ(data.write(data.whole(24, 24)), kServed);
  EXPECT_EQ(data.array.dirty().size(), 2 * step);
  data.commit();
  EXPECT_TRUE(std::ranges::is_sorted(data.file.commits));
  EXPECT_TRUE(data.file_matches_model());
}

TEST(Write, SplitsAHugeChunkBetweenThreads) {
  Rig rig(64 * kMiB, 3);
  Dataset data(rig.write_behind, {.chunk_bytes = (4 * kMiB) + 12}, 1);
  EXPECT_EQ(data.write({{.offset = 8, .length = kMiB + 4}}), kServed);
  EXPECT_GT(data.most_write_shares, 1U);
  data.commit();
  EXPECT_TRUE(data.file_matches_model());
}

TEST(Write, KeepsChunksDirtyUntilTheFailedOneIsStored) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 0);
  Dataset other(rig.write_behind, {}, 0, 2);
  EXPECT_EQ(data.write(data.whole(0, 3)), kServed);
  EXPECT_EQ(other.write(other.whole(0, 3)), kServed);
  data.file.commits_to_fail = 3;
  for (int attempt = 0; attempt < 3; ++attempt) {
    data.commit();
    ASSERT_TRUE(data.array.dirty().failed_write());
    EXPECT_EQ(data.array.dirty().failed_write(), 0U);
    EXPECT_EQ(data.write(Dataset::point(0, 5)), kServed);
    EXPECT_EQ(data.read(data.whole(0, 5)), kServed);
  }
  other.commit();
  EXPECT_TRUE(other.file_matches_model());
  EXPECT_EQ(data.file.commits, Order{});
  data.commit();
  EXPECT_FALSE(data.array.dirty().failed_write());
  EXPECT_FALSE(data.file.broke_retry_order);
  EXPECT_TRUE(data.file_matches_model());
}

TEST(Write, StoresInheritedChunksOnlyWhenAsked) {
  Rig rig(512 * kKiB);
  Dataset parents(rig.write_behind, {}, 0);
  Dataset own(rig.write_behind, {}, 0, 2);
  EXPECT_EQ(parents.write(parents.whole(0, 3)), kServed);
  EXPECT_EQ(parents.write(Dataset::point(3)), kServed);
  rig.write_behind.continue_in_child(rig.runtime);
  EXPECT_EQ(own.write(own.whole(0, 200)), kServed);
  EXPECT_EQ(own.write(Dataset::point(200, 200)), kServed);
  EXPECT_EQ(parents.read(parents.whole(0, 4)), kServed);
  EXPECT_EQ(parents.file.commits, Order{});
  parents.commit();
  EXPECT_TRUE(parents.file_matches_model());
}

TEST(Write, LetsNoChunkWaitWithoutRoomOnTheDisk) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 0);
  data.file.room = 20 * kKiB;
  EXPECT_EQ(data.write(data.whole(0, 3)), kServed);
  EXPECT_EQ(data.write(data.whole(3, 3)), Reason::disk_space);
  EXPECT_TRUE(data.file_matches_model());
}

TEST(Write, ChecksAnOlderEntryInsteadOfDecodingIt) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 2);
  EXPECT_EQ(data.read(Dataset::point(0, 2)), kServed);
  data.rewrite_in_file(1);
  data.array.invalidate();
  const Tally revalidations(Counter::revalidations);
  EXPECT_EQ(data.write(Dataset::point(0, 2)), kServed);
  data.commit();
  EXPECT_EQ(*revalidations, 1U);
  EXPECT_TRUE(data.file_matches_model());
}

TEST(Write, DiscardGivesEverythingBack) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 0);
  const std::size_t idle = rig.cache.reserved_bytes();
  EXPECT_EQ(data.write(data.whole(0, 100)), kServed);
  EXPECT_EQ(data.write(Dataset::point(90, 20)), kServed);
  rig.write_behind.discard(data.array);
  data.commit();
  EXPECT_EQ(data.file.commits, Order{});
  EXPECT_TRUE(rig.write_behind.empty());
  EXPECT_EQ(rig.cache.reserved_bytes(), idle);
}

TEST(Write, LosesNothingWhenEachAllocationFails) {
  for (const Route route : kRoutes) {
    for (std::size_t nth = 1;; ++nth) {
      Rig rig;
      Dataset data(rig.write_behind, {.chunk_bytes = 64, .route = route}, 3);
      Dataset other(rig.write_behind, {.chunk_bytes = 64, .route = route}, 0, 2);
      allocations() = {.fail_at = nth};
      data.write(Dataset::point(1, 4));
      data.write(data.whole(0, 2));
      other.write(other.whole(0, 2));
      data.write(Dataset::point(0, 2));
      try {
        const Allocations::Scope watch;
        data.commit();
      } catch (const std::bad_alloc&) {
        data.commit();
      }
      const bool failed = std::exchange(allocations(), {}).count >= nth;
      other.commit();
      ASSERT_EQ(data.read(data.whole(0, 6)), kServed) << nth;
      ASSERT_TRUE(data.file_matches_model() && other.file_matches_model()) << nth;
      ASSERT_EQ(rig.cache.dirty_quota().used(), 0U) << nth;
      if (!failed) break;
    }
  }
}

enum class Timing : std::uint8_t { kFree, kStalled, kPrompt };

struct Outcome {
  std::vector<Order> commits;
  std::vector<std::size_t> reserved;  // after each step
  std::size_t refusals = 0;
  friend bool operator==(const Outcome&, const Outcome&) = default;
};

// Random calls on two arrays, each checked against its model.
Outcome run_sequence(unsigned seed, std::size_t budget, Timing timing, bool faults) {
  constexpr std::size_t kChunks = 24;
  Rig rig(budget);
  std::optional<StalledWorker> stalled;
  if (timing == Timing::kStalled) stalled.emplace(rig.runtime);
  Dataset small(rig.write_behind, {.chunk_bytes = kKiB, .route = kRoutes[seed % 2]}, kChunks / 2);
  Dataset large(rig.write_behind, {.chunk_bytes = 16 * kKiB, .route = kRoutes[seed / 2 % 2]}, kChunks / 2, 2);
  std::mt19937 random(seed);
  Outcome outcome;
  for (int step = 0; step < 60; ++step) {
    Dataset& data = random() % 2 == 0 ? small : large;
    const Spans spans = data.random_spans(random, kChunks, 10);
    const unsigned action = random() % 16;
    if (action < 8) {
      outcome.refusals += data.write(spans) ? 1 : 0;
    } else if (action < 11) {
      outcome.refusals += data.read(spans) ? 1 : 0;
    } else if (action < 13) {
      Order chunks;
      for (const Span& span : spans) chunks.push_back(span.chunk);
      data.prefetch(chunks);
    } else if (action == 13) {
      data.commit();
      EXPECT_TRUE(data.array.dirty().failed_write() || data.file_matches_model());
    } else if (action == 14) {
      data.array.invalidate();
    } else if (faults) {
      data.file.commits_to_fail = 1 + (random() % 2);
    }
    if (timing == Timing::kPrompt) let_worker_catch_up(rig.runtime);
    outcome.reserved.push_back(rig.cache.reserved_bytes());
  }
  for (Dataset* data : {&small, &large}) {
    data->file.commits_to_fail = 0;
    data->commit();
    EXPECT_TRUE(data->file_matches_model());
    EXPECT_FALSE(data->file.broke_retry_order);
    outcome.commits.push_back(data->file.commits);
  }
  EXPECT_TRUE(rig.write_behind.empty());
  EXPECT_EQ(rig.cache.dirty_quota().used(), 0U);
  return outcome;
}

class WriteModel : public testing::TestWithParam<std::size_t> {};

INSTANTIATE_TEST_SUITE_P(Budget, WriteModel, testing::Values(512, 12 * kKiB, 128 * kKiB, 400 * kKiB, 8 * kMiB),
                         testing::PrintToStringParamName());

TEST_P(WriteModel, CommitsTheSameAtAnyTiming) {
  const std::size_t budget = GetParam();
  const std::uint64_t earlier_peak = value_of(Counter::peak_bytes);
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const bool faults = seed >= 4;
    const Outcome outcome = run_sequence(seed, budget, Timing::kFree, faults);
    EXPECT_TRUE(outcome == run_sequence(seed, budget, Timing::kStalled, faults));
    EXPECT_TRUE(outcome == run_sequence(seed, budget, Timing::kPrompt, faults));
    EXPECT_TRUE(budget < 400 * kKiB || faults || outcome.refusals == 0);
    EXPECT_EQ(outcome.commits[0].empty(), budget < kKiB);
  }
  EXPECT_LE(value_of(Counter::peak_bytes), std::max(earlier_peak, budget));
}

}  // namespace
}  // namespace h5jet::engine::fake
