#include "codec/streams/stream.h"

#include <gtest/gtest.h>
#include <lz4.h>

#include "support.h"

namespace h5jet::codec {
namespace {

// Literals and matches of every length and distance that a decoder treats differently.
Buffer patchwork(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  const auto up_to_bits = [&random](unsigned bits) { return 1 + (random() % (1U << (random() % bits))); };
  Buffer data = noise(size, seed);
  for (std::size_t at = 1; at < size; at += up_to_bits(10) - 1) {
    const std::size_t distance = std::min<std::size_t>(up_to_bits(18), at);
    for (const std::size_t end = std::min(size, at + up_to_bits(11)); at < end; ++at) data[at] = data[at - distance];
  }
  return data;
}

Buffer compress(const Stream& stream, const Buffer& plain) {
  Buffer out((2 * plain.size()) + 64);
  const std::size_t size = stream.encode(plain, out, 9).value();
  return {out.data(), out.data() + size};
}

TEST(Stream, RoundTripsMatchesOfEveryShape) {
  for (const Stream* stream : {&kLz4, &kLz4Hc, &kLzf, &kBloscLz}) {
    for (unsigned seed = 0; seed < 300; ++seed) {
      const Buffer plain = patchwork(seed == 0 ? 300'000 : seed * seed / 8 + 1, seed);
      const Buffer stored = compress(*stream, plain);
      Buffer back(plain.size());
      ASSERT_EQ(stream->decode(stored, back), plain.size()) << seed;
      ASSERT_EQ(back, plain) << seed;
      ASSERT_FALSE(stream->decode(stored, std::span(back).subspan(1))) << seed;
    }
  }
}

TEST(Stream, AcceptsOnlyLz4BlocksThatTheLibraryDoes) {
  std::size_t accepted = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Buffer plain = patchwork(20 + (seed * 30), seed);
    Buffer stored = compress(kLz4, plain);
    for (std::size_t bit = 0; bit < 8 * stored.size(); ++bit) {
      const auto flip = static_cast<std::byte>(1U << (bit % 8));
      stored[bit / 8] ^= flip;
      if (Buffer ours(plain.size()); kLz4.decode(stored, ours) == plain.size()) {
        Buffer theirs(plain.size());
        ASSERT_EQ(LZ4_decompress_safe(reinterpret_cast<char*>(stored.data()), reinterpret_cast<char*>(theirs.data()),
                                      static_cast<int>(stored.size()), static_cast<int>(theirs.size())),
                  static_cast<int>(plain.size()));
        ASSERT_EQ(ours, theirs);
        ++accepted;
      }
      stored[bit / 8] ^= flip;
    }
  }
  EXPECT_GT(accepted, 1000U);
}

}  // namespace
}  // namespace h5jet::codec
