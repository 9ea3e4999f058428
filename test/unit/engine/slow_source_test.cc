#include <gtest/gtest.h>

#include "test/unit/engine/support.h"

namespace h5jet::engine::fake {
namespace {

constexpr unsigned kCpuThreads = 2;
constexpr std::size_t kSlowChunks = 16;
constexpr Shape kSlow{.chunk_bytes = 256 * kKiB, .io_depth = 16, .latency = std::chrono::milliseconds(200)};

class SlowSource : public testing::Test {
 protected:
  void SetUp() override { File::most_in_flight = 0; }

  Rig rig_{64 * kMiB, kCpuThreads};
};

TEST_F(SlowSource, HasMoreReadsInFlightThanThereAreCpuWorkers) {
  Dataset data(rig_.write_behind, kSlow, kSlowChunks);
  EXPECT_EQ(data.read(data.whole(0, kSlowChunks)), kServed);
  EXPECT_GT(File::most_in_flight, 2 * kCpuThreads);
}

TEST_F(SlowSource, OneCallDrawsOnTwoArraysAtOnce) {
  Dataset first(rig_.write_behind, kSlow, 1, 1);
  Dataset second(rig_.write_behind, kSlow, 1, 2);
  const Spans spans = first.whole(0);
  const Copy from_first(spans, kSlow.chunk_bytes);
  const Copy from_second(spans, kSlow.chunk_bytes);
  std::array parts{ReadPart{.array = first.array, .scatter = from_first},
                   ReadPart{.array = second.array, .scatter = from_second}};

  EXPECT_EQ(read(rig_.runtime, parts), kServed);
  first.expect_content(from_first, spans);
  second.expect_content(from_second, spans);
  EXPECT_NE(from_first.buffer, from_second.buffer);
  EXPECT_EQ(File::most_in_flight, 2U);
}

TEST_F(SlowSource, AFailedReadRefusesTheCall) {
  Dataset data(rig_.write_behind, kSlow, kSlowChunks);
  data.file.index[5].offset = 1 << 30;
  EXPECT_EQ(data.read(data.whole(0, kSlowChunks)), Reason::bad_chunk);
  EXPECT_EQ(File::in_flight, 0U);
  EXPECT_EQ(data.read(data.whole(6, 4)), kServed);
}

TEST_F(SlowSource, StoppingAPrefetchWaitsForItsReads) {
  Dataset data(rig_.write_behind, kSlow, kSlowChunks);
  data.prefetch(std::array<ChunkId, 4>{0, 1, 2, 3});
  EXPECT_EQ(data.read(Dataset::point(0)), kServed);
  data.prefetches.stop(rig_.runtime);
  EXPECT_EQ(File::in_flight, 0U);
  EXPECT_EQ(data.read(data.whole(0, 4)), kServed);
}

}  // namespace
}  // namespace h5jet::engine::fake
