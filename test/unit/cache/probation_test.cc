#include <gtest/gtest.h>

#include "cache/cache.h"

namespace h5jet::cache {
namespace {

// Chunks of one array that claim a MiB each, and take no memory.
class ProbationTest : public testing::Test {
 protected:
  static constexpr std::size_t kChunks = 200;

  // Uses `1 / parts` of each chunk in a range, and gives the number that were missing.
  std::size_t touch(ChunkId first, std::size_t count, std::size_t parts, std::uint64_t array = 1) {
    std::size_t misses = 0;
    for (ChunkId chunk = first; chunk < first + count; ++chunk) {
      const Cache::Use use{.used_bytes = kMiB / parts, .pass_bytes = kMiB, .w0 = 0.75F};
      if (const Pin entry = cache_.find({array, chunk})) {
        cache_.use(*entry, use);
        continue;
      }
      ++misses;
      Reservation reservation;
      EXPECT_TRUE(cache_.reserve(reservation, kMiB));
      EXPECT_TRUE(cache_.insert({array, chunk}, Content(), std::move(reservation), use));
      peak_ = std::max(peak_, held());
    }
    return misses;
  }

  [[nodiscard]] std::size_t held() const { return (cache_.reserved_bytes() - idle_) / kMiB; }

  Cache cache_{1024 * kMiB};
  const std::size_t idle_ = cache_.reserved_bytes();
  std::size_t peak_ = 0;
};

TEST_F(ProbationTest, OnePassInSlicesKeepsLittle) {
  for (ChunkId chunk = 0; chunk < kChunks; ++chunk) {
    for (int slice = 0; slice < 4; ++slice) EXPECT_EQ(touch(chunk, 1, 4), slice == 0 ? 1U : 0U);
  }
  EXPECT_LE(peak_, 10U);
}

TEST_F(ProbationTest, OnePassOfProbesKeepsLittle) {
  touch(0, kChunks, 4096);
  EXPECT_LE(peak_, 33U);
}

TEST_F(ProbationTest, AWideSweepLoadsOnlyItsFirstBandTwice) {
  constexpr std::size_t kBand = 50;
  constexpr std::size_t kRows = 2048;
  std::size_t misses = 0;
  for (ChunkId first = 0; first < kChunks; first += kBand) {
    for (std::size_t row = 0; row < kRows; ++row) misses += touch(first, kBand, kRows);
  }
  EXPECT_LE(misses, kChunks + kBand);
  EXPECT_LE(peak_, 2 * kBand);
  EXPECT_LE(held(), 17U);
}

TEST_F(ProbationTest, ASweepThatNeverFinishesItsChunksLeavesThemBehind) {
  for (ChunkId first = 0; first < 5 * kChunks; first += 4) {
    for (int step = 0; step < 3; ++step) EXPECT_EQ(touch(first, 4, 100), step == 0 ? 4U : 0U);
  }
  EXPECT_LE(peak_, 20U);
}

TEST_F(ProbationTest, AProgramThatComesBackGetsItsChunksKept) {
  for (const std::size_t parts : {1, 4096}) {
    touch(0, kChunks, parts, parts);
    touch(0, kChunks, parts, parts);
    EXPECT_LE(touch(0, kChunks, parts, parts), 8U);
  }
}

TEST_F(ProbationTest, ClosedArraysAreReleasedInTurn) {
  const Cache::Time start = std::chrono::steady_clock::now();
  const auto later = start + std::chrono::seconds(5);
  for (const std::uint64_t array : {1, 2, 3, 4}) touch(0, 2, 8, array);
  cache_.note_closed(1, start);
  cache_.note_closed(2, later);
  cache_.note_closed(3, start);
  cache_.note_opened(3);
  EXPECT_EQ(cache_.release_closed(start), later);
  EXPECT_EQ(held(), 6U);
  EXPECT_FALSE(cache_.find({1, 0}));
  EXPECT_EQ(cache_.release_closed(later), std::nullopt);
  EXPECT_EQ(held(), 4U);
}

}  // namespace
}  // namespace h5jet::cache
