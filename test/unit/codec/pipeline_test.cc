#include "codec/pipeline.h"

#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "codec/shuffle.h"
#include "support.h"

namespace h5jet::codec {
namespace {

FilterSpec deflate(unsigned level = 4) { return {.id = 1, .parameters = {level}}; }
FilterSpec shuffled(unsigned size = 4) { return {.id = 2, .parameters = {size}}; }
FilterSpec checksum() { return {.id = 3}; }

TEST(Pipeline, RoundTripsEveryOrderAndMask) {
  // At level 2, the stream for a small chunk does not depend on the filter before it.
  const std::vector<FilterSpec> choices{deflate(2), shuffled(1), shuffled(8), checksum()};
  for (unsigned order = 0; order < 256; ++order) {
    const Buffer chunk = order % 3 == 0 ? noise(203) : ramp(640);
    std::vector<FilterSpec> filters;
    for (unsigned i = 0; i < 4; ++i) filters.push_back(choices[(order >> (2 * i)) % 4]);
    const Pipeline reader(filters, chunk.size());
    for (unsigned mask = 0; mask < 16; ++mask) {
      std::vector<FilterSpec> applied;
      Buffer expected = chunk;
      for (unsigned i = 0; i < 4; ++i) {
        if ((mask >> i) % 2 != 0) continue;
        applied.push_back(filters[i]);
        expected = encoded(Pipeline({filters[i]}, expected.size()), expected).value();
      }
      ASSERT_EQ(encoded(Pipeline(applied, chunk.size()), chunk), expected) << order << " " << mask;
      ASSERT_EQ(decoded(reader, expected, mask), chunk) << order << " " << mask;
    }
  }
}

TEST(Pipeline, RefusesParametersThatHdf5Refuses) {
  for (const FilterSpec& spec : {deflate(10), shuffled(0), FilterSpec{.id = 1},
                                 FilterSpec{.id = 1, .parameters = {4, 4}}, FilterSpec{.id = 12345}}) {
    const Pipeline pipeline({spec}, 64);
    EXPECT_FALSE(pipeline.can_decode());
    EXPECT_FALSE(pipeline.can_encode());
    EXPECT_FALSE(decoded(pipeline, ramp(64), 1));
    EXPECT_EQ(pipeline.final_shuffle(0), 0U);
  }
}

TEST(Pipeline, NeedsLittleScratch) {
  EXPECT_EQ(Pipeline({deflate(), checksum()}, 4096).decode_scratch_bytes(), 0U);
  EXPECT_EQ(Pipeline({shuffled(), deflate()}, 4096).decode_scratch_bytes(1), 0U);
  EXPECT_EQ(Pipeline({shuffled(1), deflate()}, 4096).encode_scratch_bytes(), 0U);
  EXPECT_EQ(Pipeline({shuffled(), deflate(), checksum()}, 4096).decode_scratch_bytes(), 4096U);
  EXPECT_EQ(Pipeline({shuffled(), deflate(), checksum()}, 4096).encode_scratch_bytes(), 4096U);
}

TEST(Pipeline, DecodesExactlyOneChunk) {
  const Pipeline pipeline({shuffled(), deflate()}, 400);
  for (const std::size_t size : {396, 404}) {
    EXPECT_FALSE(decoded(pipeline, encoded(Pipeline({shuffled(), deflate()}, size), ramp(size)).value()));
    EXPECT_FALSE(decoded(pipeline, ramp(size), 3));
  }
}

TEST(Pipeline, IgnoresBytesAfterAZlibStream) {
  const Pipeline pipeline({deflate()}, 400);
  Buffer stored = encoded(pipeline, ramp(400)).value();
  stored.resize(stored.size() + 7, std::byte{9});
  EXPECT_EQ(decoded(pipeline, stored), ramp(400));
}

TEST(Pipeline, RefusesAZlibStreamThatLacksItsFinalZero) {
  const Pipeline pipeline({deflate()}, 1);
  Buffer stored = encoded(pipeline, Buffer{std::byte{0xff}}).value();
  ASSERT_EQ(stored.back(), std::byte{0});
  stored.pop_back();
  EXPECT_FALSE(decoded(pipeline, stored));
}

TEST(Pipeline, LevelZeroStores) {
  const Pipeline pipeline({deflate(0)}, 400);
  const Buffer stored = encoded(pipeline, ramp(400)).value();
  EXPECT_EQ(stored.size(), 411U);
  EXPECT_EQ(decoded(pipeline, stored), ramp(400));
}

TEST(Pipeline, AcceptsTheLegacyChecksumAndNoOther) {
  const Pipeline pipeline({checksum()}, 100);
  Buffer stored = encoded(pipeline, noise(100)).value();
  std::swap(stored[100], stored[101]);
  EXPECT_FALSE(decoded(pipeline, stored));
  std::swap(stored[102], stored[103]);
  EXPECT_EQ(decoded(pipeline, stored), noise(100));
}

TEST(Pipeline, DecodesOnlyTheChunksThatSkippedAShuffleWithoutParameters) {
  const Pipeline pipeline({FilterSpec{.id = 2}, deflate()}, 400);
  const auto stored = encoded(Pipeline({deflate()}, 400), ramp(400)).value();
  EXPECT_EQ(decoded(pipeline, stored, 1), ramp(400));
  EXPECT_FALSE(decoded(pipeline, stored, 0));
  EXPECT_EQ(pipeline.final_shuffle(0), 0U);
  EXPECT_FALSE(pipeline.can_encode());
}

TEST(Pipeline, LeavesTheFinalShuffleToACallerThatAsks) {
  const Pipeline pipeline({shuffled(), deflate()}, 400);
  ASSERT_EQ(pipeline.final_shuffle(0), 4U);
  const Buffer planes = decoded(pipeline, encoded(pipeline, ramp(400)).value(), 1).value();
  Buffer chunk(400);
  unshuffle(planes.data(), 100, 4, {.length = 100}, chunk.data());
  EXPECT_EQ(chunk, ramp(400));

  EXPECT_EQ(pipeline.final_shuffle(1), 0U);
  EXPECT_EQ(Pipeline({checksum(), shuffled()}, 400).final_shuffle(0), 0U);
  EXPECT_EQ(Pipeline({shuffled(3)}, 400).final_shuffle(0), 0U);
}

TEST(Pipeline, DigestCoversAllThatDecidesTheChunk) {
  const Pipeline pipeline({shuffled(), deflate()}, 400);
  const Buffer stored = noise(50);
  EXPECT_EQ(pipeline.digest(stored, 0), Pipeline({shuffled(), deflate()}, 400).digest(stored, 0));
  std::set<std::uint64_t> seen;
  for (const Digest& digest : {pipeline.digest(stored, 0), pipeline.digest(stored, 1), pipeline.digest(noise(50, 2), 0),
                               Pipeline({shuffled(), deflate()}, 404).digest(stored, 0),
                               Pipeline({shuffled(8), deflate()}, 400).digest(stored, 0),
                               Pipeline({deflate(), shuffled()}, 400).digest(stored, 0)}) {
    EXPECT_TRUE(seen.insert(digest.low).second);
  }
}

TEST(Pipeline, ThreadsShareContextsWithoutChangingTheOutput) {
  const Buffer chunk = ramp(20'000);
  std::vector<std::jthread> threads;
  for (const unsigned level : {1, 4, 6, 9}) {
    const Pipeline pipeline({shuffled(), deflate(level)}, chunk.size());
    threads.emplace_back([&chunk, pipeline, first = encoded(pipeline, chunk).value()] {
      for (int i = 0; i < 50; ++i) {
        EXPECT_EQ(encoded(pipeline, chunk), first);
        EXPECT_EQ(decoded(pipeline, first), chunk);
      }
    });
  }
}

}  // namespace
}  // namespace h5jet::codec
