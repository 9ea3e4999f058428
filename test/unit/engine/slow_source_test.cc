#include <gtest/gtest.h>
#include <sys/wait.h>

#include <numeric>

#include "engine/prefetch/lookahead.h"
#include "engine/read/fetch.h"
#include "engine/storage/storage_speed.h"
#include "test/unit/engine/support.h"

namespace h5jet::engine::fake {
namespace {

using namespace std::chrono_literals;
using SourceKind = ByteSource::Kind;

constexpr unsigned kCpuThreads = 2;
constexpr std::size_t kSlowChunks = 24;
constexpr Shape kSlow{.chunk_bytes = 512 * kKiB, .kind = SourceKind::kSlow};

class SlowSource : public testing::Test {
 protected:
  void SetUp() override { Source::most_in_flight = 0; }

  // Gives the number of requests, after checking the bytes.
  int fetch(SourceKind kind, const std::vector<ByteRange>& ranges) {
    const auto source = std::make_shared<Source>(kind);
    std::vector<std::uint32_t> content(kMiB);
    std::iota(content.begin(), content.end(), 0);
    const ConstBytes file = std::as_bytes(std::span(content));
    EXPECT_GT(write(source->descriptor(), file.data(), file.size()), 0);
    const auto fetch = std::make_shared<Fetch>(rig_.runtime, source, 4 * kKiB);
    std::vector<std::size_t> positions(ranges.size());
    for (std::size_t i = 0; i < ranges.size(); ++i) positions[i] = fetch->add(ranges[i]).value_or(0);
    EXPECT_TRUE(fetch->finish());
    for (std::size_t i = 0; i < ranges.size(); ++i)
      EXPECT_TRUE(std::ranges::equal(fetch->bytes(positions[i], ranges[i].size),
                                     file.subspan(ranges[i].offset, ranges[i].size)));
    return source->requests;
  }

  Rig rig_{64 * kMiB, kCpuThreads};
};

TEST_F(SlowSource, HasMoreReadsInFlightThanThereAreCpuWorkers) {
  Dataset data(rig_.write_behind, kSlow, kSlowChunks);
  data.file.source->delay = 200ms;
  EXPECT_EQ(data.read(data.whole(0, kSlowChunks)), kServed);
  EXPECT_GT(Source::most_in_flight, 2 * kCpuThreads);
  EXPECT_LE(Source::most_in_flight, Rig::kIoDepth);
}

TEST_F(SlowSource, OneCallDrawsOnTwoArraysAtOnce) {
  Dataset first(rig_.write_behind, kSlow, 1, 1);
  Dataset second(rig_.write_behind, kSlow, 1, 2);
  first.file.source->delay = second.file.source->delay = 200ms;
  const Spans spans = first.whole(0);
  const Copy from_first(spans, kSlow.chunk_bytes);
  const Copy from_second(spans, kSlow.chunk_bytes);
  std::array parts{ReadPart{.array = first.array, .scatter = from_first},
                   ReadPart{.array = second.array, .scatter = from_second}};

  EXPECT_EQ(read(rig_.runtime, parts), kServed);
  first.expect_content(from_first, spans);
  second.expect_content(from_second, spans);
  EXPECT_NE(from_first.buffer, from_second.buffer);
  EXPECT_EQ(Source::most_in_flight, 2U);
}

TEST_F(SlowSource, NearRangesAreMergedAndLargeOnesSplit) {
  const std::vector<ByteRange> near{{0, 100}, {100, 50}, {3000, 10}, {20000, 30000}};
  EXPECT_EQ(fetch(SourceKind::kWarm, near), 3);
  EXPECT_EQ(fetch(SourceKind::kSlow, near), 1);
  EXPECT_EQ(fetch(SourceKind::kSlow, {{50000, 10}, {0, 10}, {9000, 10}}), 3);
  EXPECT_EQ(fetch(SourceKind::kSlow, {{5, 10}, {20, kMiB}}), 9);
  EXPECT_EQ(fetch(SourceKind::kSerial, {{5, 10}, {20, kMiB}}), 1);
}

TEST_F(SlowSource, AFetchSharesItsRequestsOutOnceTheSourceTurnsSlow) {
  const auto source = std::make_shared<Source>(SourceKind::kWarm);
  ASSERT_EQ(ftruncate(source->descriptor(), kMiB), 0);
  source->delay = 100ms;
  source->turns_slow_at = 0;
  const auto fetch = std::make_shared<Fetch>(rig_.runtime, source, 0);
  for (std::uint64_t offset = 0; offset < 100; offset += 10) fetch->add({offset, 1});
  EXPECT_TRUE(fetch->finish());
  EXPECT_GT(Source::most_in_flight, 2 * kCpuThreads);
}

TEST_F(SlowSource, ASerialSourceGetsOneRequestForNeighbours) {
  Dataset data(rig_.write_behind, {.chunk_bytes = 64 * kKiB, .kind = SourceKind::kSerial}, 50);
  EXPECT_EQ(data.read(data.whole(0, 50)), kServed);
  EXPECT_EQ(data.file.source->requests, 1);
}

TEST_F(SlowSource, AFaultAtEachRequestRefusesTheCallAndLeavesNothingBehind) {
  Dataset data(rig_.write_behind, kSlow, 6);
  data.array.set_keeps_chunks(false);
  const std::size_t idle = rig_.cache.reserved_bytes();
  Source& source = *data.file.source;
  ASSERT_EQ(data.read(data.whole(0, 6)), kServed);
  for (int request = 0, all = source.requests; request < all; ++request) {
    source.fails_at = source.requests + request;
    EXPECT_EQ(data.read(data.whole(0, 6)), Reason::bad_chunk);
    while (rig_.cache.reserved_bytes() > idle) std::this_thread::yield();
    EXPECT_EQ(data.read(data.whole(0, 6)), kServed);
  }
}

TEST_F(SlowSource, AFaultInAPrefetchIsNeverSeen) {
  for (int request = 0; request < 4; ++request) {
    Dataset data(rig_.write_behind, kSlow, 4, request + 1);
    data.file.source->fails_at = request;
    data.prefetch(std::array<ChunkId, 4>{0, 1, 2, 3});
    while (data.file.source->requests < 4) std::this_thread::yield();
    EXPECT_EQ(data.read(data.whole(0, 4)), kServed);
  }
}

class HungPrefetch : public testing::TestWithParam<std::tuple<SourceKind, int>> {};

TEST_P(HungPrefetch, HoldsUpNeitherForkNorTheReadNorTheClose) {
  const auto [kind, request] = GetParam();
  Rig rig(64 * kMiB, kCpuThreads);
  std::shared_ptr<Source> source;
  {
    Dataset data(rig.write_behind, {.chunk_bytes = kSlow.chunk_bytes, .kind = kind}, 3);
    source = data.file.source;
    source->hangs_at = request;
    data.prefetch(std::array<ChunkId, 3>{0, 1, 2});
    while (source->requests <= request) std::this_thread::yield();

    const pid_t child = fork();
    if (child == 0) {
      data.prefetches.stop(rig.runtime);
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(data.read(data.whole(0, 3)), kServed);
  }
  EXPECT_GE(Source::in_flight, 1U);
  source->hangs_at = Source::kNone;
}

INSTANTIATE_TEST_SUITE_P(AtEachRequest, HungPrefetch,
                         testing::Combine(testing::Values(SourceKind::kWarm, SourceKind::kSlow), testing::Range(0, 3)));

TEST(StorageSpeed, OnlyABlockedProbeMakesItSlowAndQuickReadsUndoThat) {
  StorageSpeed speed;
  speed.note_read(kKiB, 5us);
  EXPECT_FALSE(speed.wants_probe(kKiB));
  speed.note_read(kKiB, 5ms);
  EXPECT_FALSE(speed.is_slow());
  EXPECT_TRUE(speed.wants_probe(kMiB));
  EXPECT_FALSE(speed.wants_probe(kMiB));

  speed.note_blocked_probe(5ms);
  EXPECT_TRUE(speed.is_slow());
  for (int i = 0; i < 100; ++i) speed.note_read(kKiB, 20ms);
  EXPECT_GT(speed.latency(), 19ms);
  for (int i = 0; i < 1000; ++i) speed.note_read(kKiB, 5us);
  EXPECT_FALSE(speed.is_slow());
}

TEST(Lookahead, FollowsTheLatencyAndNeverExceedsWhatWasUsed) {
  const auto settle = [](std::chrono::nanoseconds latency, int advances) {
    Lookahead lookahead;
    std::size_t chunks = 0;
    for (int i = 0; i < advances; ++i)
      chunks = lookahead.advance(1, latency, std::chrono::steady_clock::time_point(i * 1ms));
    return chunks;
  };
  EXPECT_EQ(settle(50ms, 10), 10U);
  EXPECT_EQ(settle(100us, 1000), 2U);
  EXPECT_EQ(settle(5ms, 1000), 42U);
  EXPECT_EQ(settle(50ms, 1000), 402U);
}

}  // namespace
}  // namespace h5jet::engine::fake
