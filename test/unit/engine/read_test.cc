#include <gtest/gtest.h>

#include <numeric>

#include "cache/scratch.h"
#include "test/unit/engine/support.h"

namespace h5jet::engine::fake {
namespace {

void prefetch(Dataset& data, ChunkId first, std::size_t count) {
  std::vector<ChunkId> chunks(count);
  std::iota(chunks.begin(), chunks.end(), first);
  data.prefetch(chunks);
}

class Read : public testing::TestWithParam<Route> {
 protected:
  static Shape shape(std::size_t chunk_bytes = 4 * kKiB) { return {.chunk_bytes = chunk_bytes, .route = GetParam()}; }
  [[nodiscard]] std::size_t loads(const Dataset& data) const { return data.file.fetches + *direct_reads; }

  Tally hits{Counter::hits};
  Tally misses{Counter::misses};
  Tally revalidations{Counter::revalidations};
  Tally direct_reads{Counter::direct_file_reads};
};

INSTANTIATE_TEST_SUITE_P(Engine, Read, testing::ValuesIn(kRoutes),
                         [](const auto& route) { return route.param == Route::kIndex ? "Index" : "Source"; });

TEST_P(Read, LoadsEachChunkOnce) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 200);
  EXPECT_EQ(data.read(Dataset::point(0, 200)), kServed);
  EXPECT_EQ(*hits, 0U);
  EXPECT_EQ(data.read(data.whole(0, 200)), kServed);
  EXPECT_EQ(data.read(Dataset::point(7)), kServed);
  EXPECT_EQ(*hits, 201U);
  EXPECT_EQ(*misses, 200U);
  EXPECT_EQ(data.file.locates, 200U);
  EXPECT_EQ(GetParam() == Route::kIndex ? data.file.fetches : *direct_reads, 200U);
}

TEST_P(Read, KeepsAWholeChunkOnItsSecondUse) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 50);
  const std::size_t idle = rig.cache.reserved_bytes();
  EXPECT_EQ(data.read(data.whole(0, 50)), kServed);
  EXPECT_EQ(rig.cache.reserved_bytes(), idle);
  EXPECT_EQ(data.read(data.whole(0, 50)), kServed);
  EXPECT_EQ(*hits, 0U);
  EXPECT_EQ(data.read(data.whole(0, 50)), kServed);
  EXPECT_EQ(*hits, 50U);
  EXPECT_EQ(loads(data), 100U);
}

TEST_P(Read, ChecksOlderEntriesAgainstTheirStoredBytes) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 10);
  EXPECT_EQ(data.read(Dataset::point(0, 12)), kServed);
  data.rewrite_in_file(3);
  data.rewrite_in_file(11);  // was not allocated
  data.array.invalidate();
  EXPECT_EQ(data.read(data.whole(0, 12)), kServed);
  EXPECT_EQ(*revalidations, 9U);
  EXPECT_EQ(*hits, 0U);
  EXPECT_EQ(data.read(Dataset::point(0, 10)), kServed);
  EXPECT_EQ(*hits, 10U);
}

TEST_P(Read, TellsApartArraysOfOneName) {
  Rig rig;
  Dataset first(rig.write_behind, shape(), 4);
  Dataset second(rig.write_behind, shape(), 4);
  Dataset larger(rig.write_behind, shape(8 * kKiB), 4);
  second.rewrite_in_file(2);
  for (Dataset* data : {&first, &second, &larger, &first}) EXPECT_EQ(data->read(Dataset::point(0, 4)), kServed);
  EXPECT_EQ(*revalidations, 3U);
  EXPECT_EQ(*hits, 0U);
}

TEST_P(Read, FillsChunksThatAreNotAllocated) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 0);
  for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(data.read(Dataset::point(0, 3)), kServed);
  EXPECT_EQ(data.read(data.whole(0, 4)), kServed);
  EXPECT_EQ(data.file.locates, 4U);
  for (const ChunkId chunk : {0, 9}) {
    Copy copy(Dataset::point(chunk), 4 * kKiB);
    copy.fills = false;
    EXPECT_EQ(data.read(copy, Dataset::point(chunk)), Reason::fill);
  }
}

TEST_P(Read, FollowsTheFilterMask) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 3);
  data.file.put_stored(1, data.file.get(1), 3);
  for (int pass = 0; pass < 3; ++pass) EXPECT_EQ(data.read(data.whole(0, 3)), kServed);
}

TEST_P(Read, RefusesABadChunkAndServesTheOthers) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 100);
  EXPECT_EQ(data.read(Dataset::point(40)), kServed);
  data.file.put_stored(40, Data(30, std::byte{7}));
  data.file.index[70].offset = 1 << 30;
  data.array.invalidate();
  for (const Spans& spans : {Dataset::point(0, 100), Dataset::point(40), data.whole(40), data.whole(70)}) {
    EXPECT_EQ(data.read(spans), Reason::bad_chunk);
  }
  EXPECT_EQ(data.read(data.whole(41, 29)), kServed);
  data.rewrite_in_file(40);
  data.rewrite_in_file(70);
  EXPECT_EQ(data.read(data.whole(0, 100)), kServed);
}

TEST_P(Read, RefusesAnAbsurdStoredSize) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 2);
  for (const std::size_t size : {std::size_t{1} << 40U, SIZE_MAX / 2, SIZE_MAX - 4096, SIZE_MAX}) {
    data.file.index[1] = {.size = size};
    EXPECT_EQ(data.read(data.whole(1)), Reason::budget);
    EXPECT_FALSE(cache::Scratch(rig.cache, size));
  }
  EXPECT_EQ(data.file.fetches, 0U);
}

TEST_P(Read, KeepsWhatTheStorageDecodes) {
  Rig rig;
  Dataset data(rig.write_behind, {.route = GetParam(), .foreign = true}, 5);
  for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(data.read(Dataset::point(0, 5)), kServed);
  EXPECT_EQ(data.file.decodes, 5U);
  data.rewrite_in_file(2);
  data.array.invalidate();
  EXPECT_EQ(data.read(data.whole(0, 5)), kServed);
  EXPECT_EQ(data.file.decodes, 6U);
  EXPECT_FALSE(data.prefetches.is_possible(rig.runtime));
}

TEST_P(Read, StaysWithinAnyBudget) {
  constexpr std::size_t kChunk = 32 * kKiB;
  // In rising order, since the peak is the process's.
  for (const std::size_t budget : {std::size_t{0}, kChunk - 1, 2 * kChunk, 4 * kChunk, 16 * kChunk}) {
    const std::uint64_t earlier_peak = value_of(Counter::peak_bytes);
    Rig rig(budget);
    Dataset data(rig.write_behind, shape(kChunk), 40);
    std::mt19937 random(budget);
    for (int i = 0; i < 40; ++i) {
      if (i % 8 == 0) prefetch(data, random() % 40, 8);
      const std::optional<Reason> refusal = data.read(data.random_spans(random, 40, 10));
      if (budget < kChunk) {
        EXPECT_EQ(refusal, Reason::budget);
      } else if (budget >= 4 * kChunk || refusal != Reason::budget) {
        EXPECT_EQ(refusal, kServed) << budget;
      }
    }
    EXPECT_LE(value_of(Counter::peak_bytes), std::max(earlier_peak, budget));
  }
  EXPECT_GT(value_of(Counter::evictions), 0U);
}

TEST_P(Read, AllocatesNothingForOnePieceInMemory) {
  Rig rig;
  Dataset data(rig.write_behind, shape(), 2);
  allocations() = {};
  EXPECT_EQ(data.read(Dataset::point(0, 3)), kServed);
  EXPECT_EQ(data.write(Dataset::point(1)), kServed);
  EXPECT_GT(std::exchange(allocations().count, 0), 0U);
  for (const ChunkId chunk : {0, 1, 2}) {  // clean, dirty and not allocated
    EXPECT_EQ(data.read(Dataset::point(chunk)), kServed);
    EXPECT_EQ(data.read(data.whole(chunk)), kServed);
  }
  EXPECT_EQ(data.write(Dataset::point(1)), kServed);
  EXPECT_EQ(allocations().count, 0U);
}

TEST_P(Read, SurvivesEachAllocationFailing) {
  for (std::size_t nth = 1;; ++nth) {
    Rig rig;
    Dataset data(rig.write_behind, shape(64), 6);
    allocations() = {.fail_at = nth};
    try {
      const Allocations::Scope watch;
      prefetch(data, 0, 2);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the reads below are the test
    }
    data.read(Dataset::point(0, 8));
    const bool failed = std::exchange(allocations(), {}).count >= nth;
    ASSERT_EQ(data.read(data.whole(0, 8)), kServed) << nth;
    if (!failed) break;
  }
}

TEST_P(Read, SplitsAHugeChunkBetweenThreads) {
  Rig rig(64 * kMiB, 3);
  constexpr std::size_t kChunk = (4 * kMiB) + 12;
  Dataset data(rig.write_behind, shape(kChunk), 1);
  // Straight to the buffer, into the cache, and from the cache.
  for (const Spans& spans : {data.whole(0), data.whole(0), Spans{{.offset = 8, .length = kChunk - 20}}}) {
    const Copy copy(spans, kChunk);
    EXPECT_EQ(data.read(copy, spans), kServed);
    EXPECT_GT(copy.most_shares, 1U);
  }
  EXPECT_EQ(*hits, 1U);
}

TEST(Prefetch, UsesWhatWasPrefetched) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 100);
  const Tally direct_reads(Counter::direct_file_reads);
  const Tally used(Counter::read_ahead_used);
  const std::size_t idle = rig.cache.reserved_bytes();
  EXPECT_EQ(data.prefetches.outstanding(rig.runtime), 0U);
  prefetch(data, 0, 110);
  prefetch(data, 0, 100);
  EXPECT_GE(data.prefetches.outstanding(rig.runtime), 100U);
  for (ChunkId chunk = 0; chunk < 100; ++chunk) EXPECT_EQ(data.read(data.whole(chunk)), kServed);
  EXPECT_EQ(*used, 100U);
  EXPECT_EQ(*direct_reads, 100U);
  EXPECT_EQ(rig.cache.reserved_bytes(), idle) << "a scan keeps nothing";
  EXPECT_EQ(data.prefetches.outstanding(rig.runtime), 0U);
  EXPECT_EQ(data.prefetches.cancel(rig.runtime), PrefetchQueue::Outcome::kGain);
}

TEST(Prefetch, BoundsAndDropsWrongGuesses) {
  Rig rig(kMiB);
  Dataset data(rig.write_behind, {}, 200);
  const std::size_t idle = rig.cache.reserved_bytes();
  prefetch(data, 0, 200);
  EXPECT_GT(data.prefetches.outstanding(rig.runtime), 10U);
  EXPECT_LE(data.prefetches.outstanding(rig.runtime) * 4 * kKiB, kMiB / 4);
  EXPECT_EQ(data.prefetches.cancel(rig.runtime), PrefetchQueue::Outcome::kLoss);
  data.prefetches.stop(rig.runtime);
  EXPECT_EQ(rig.cache.reserved_bytes(), idle);
  EXPECT_EQ(rig.cache.strided_prefetch_quota().used(), 0U);
}

TEST(Prefetch, SeesWritesToChunksBeingPrefetched) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 20);
  EXPECT_EQ(data.write(Dataset::point(1)), kServed);
  prefetch(data, 0, 20);
  EXPECT_EQ(data.write(data.whole(3)), kServed);
  EXPECT_EQ(data.write(Dataset::point(5)), kServed);
  data.commit();
  EXPECT_EQ(data.read(data.whole(0, 20)), kServed);
  EXPECT_TRUE(data.file_matches_model());
}

// Otherwise what is cached, and with it the room left for a write, would depend on timing.
TEST(Prefetch, LoadsTheRestOfAJobWhenOneOfItsChunksGoes) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 8);
  const StalledWorker stalled(rig.runtime);
  prefetch(data, 0, 8);
  rig.cache.drop(rig.cache.find(data.array.key(0)));
  EXPECT_EQ(data.read(Dataset::point(1, 7)), kServed);
  EXPECT_EQ(data.file.locates, 8U);
}

TEST(Prefetch, NeverFetchesOnTheCallingThread) {
  Rig rig;
  Dataset data(rig.write_behind, {.route = Route::kIndex}, 8);
  prefetch(data, 0, 8);
  EXPECT_EQ(data.file.fetches, 0U);
  EXPECT_EQ(data.prefetches.outstanding(rig.runtime), 0U);
}

TEST(Prefetch, LeavesOtherChunksReadsToTheWorkers) {
  Rig rig;
  Dataset data(rig.write_behind, {.chunk_bytes = 256 * kKiB}, 4);
  const Tally direct_reads(Counter::direct_file_reads);
  const StalledWorker stalled(rig.runtime);
  prefetch(data, 0, 4);
  EXPECT_EQ(data.read(Dataset::point(0)), kServed);
  EXPECT_EQ(data.write(data.whole(9)), kServed);
  data.commit();
  EXPECT_EQ(*direct_reads, 1U);
  data.prefetches.stop(rig.runtime);
}

TEST(Prefetch, StopsAJobWhoseChunkAnotherThreadIsEvicting) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 1);
  const Tally direct_reads(Counter::direct_file_reads);
  cache::Pin evicted;
  {
    const StalledWorker stalled(rig.runtime);
    prefetch(data, 0, 1);
    evicted = rig.cache.find(data.array.key(0));
    data.prefetches.stop(rig.runtime);
  }
  let_worker_catch_up(rig.runtime);
  EXPECT_EQ(*direct_reads, 0U);
}

}  // namespace
}  // namespace h5jet::engine::fake
