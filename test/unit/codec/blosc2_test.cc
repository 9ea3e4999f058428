#include <gtest/gtest.h>

#include "codec/blosc/frame.h"
#include "support.h"

namespace h5jet::codec {
namespace {

struct Blosc2Options {
  unsigned block_bytes = 0;
  unsigned element_size = 4;
  unsigned level = 5;
  unsigned shuffle = 1;
  unsigned compressor = 1;
  std::vector<unsigned> shape;
};

FilterSpec blosc2(unsigned chunk_bytes, const Blosc2Options& options) {
  FilterSpec spec{.id = 32026,
                  .parameters = {1, options.block_bytes, options.element_size, chunk_bytes, options.level,
                                 options.shuffle, options.compressor}};
  if (!options.shape.empty()) spec.parameters.push_back(options.shape.size());
  for (const unsigned length : options.shape) spec.parameters.push_back(length);
  return spec;
}

TEST(Blosc2, RoundTripsInBuffersOfThePromisedSizes) {
  std::mt19937 random(1);
  const auto one_of = [&](std::initializer_list<unsigned> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (int round = 0; round < 400; ++round) {
    Blosc2Options options{.block_bytes = one_of({0, 0, 40, 1000}),
                          .element_size = one_of({1, 2, 3, 8, 20}),
                          .level = one_of({0, 1, 5}),
                          .shuffle = one_of({0, 1, 2}),
                          .compressor = one_of({0, 1, 2, 4, 5})};
    unsigned bytes = options.element_size;
    for (unsigned rank = one_of({1, 2, 3}); rank > 0; --rank)
      bytes *= options.shape.emplace_back(one_of({1, 3, 8, 17}));
    if (options.shape.size() == 1) options.shape.clear();
    std::vector<FilterSpec> filters{blosc2(bytes, options)};
    if (round % 5 == 0) filters.insert(filters.begin(), {.id = one_of({3, 32004})});  // the input is then no array
    const Pipeline pipeline(filters, bytes);
    for (const Buffer& chunk : {ramp(bytes), noise(bytes), Buffer(bytes), Buffer(bytes, std::byte{200})}) {
      ASSERT_EQ(decoded(pipeline, encoded(pipeline, chunk).value()), chunk) << round;
    }
  }
}

TEST(Blosc2, TilesOnlyAnArrayOfTheChunksShape) {
  const FilterSpec spec = blosc2(24000, {.block_bytes = 4096, .shape = {60, 100}});
  const Buffer tiled = encoded(Pipeline({spec}, 24000), ramp(24000)).value();
  EXPECT_EQ(blosc::Frame::parse(tiled).value().tiling.value().block, (blosc::Dimensions{32, 32}));
  const Buffer with_checksum = encoded(Pipeline({{.id = 3}, spec}, 24000), ramp(24000)).value();
  EXPECT_FALSE(blosc::Frame::parse(with_checksum).value().tiling);
}

TEST(Blosc2, DoesNotEncodeWhatItCannotReproduce) {
  FilterSpec no_shuffle_given = blosc2(6000, {});
  no_shuffle_given.parameters.resize(5);
  for (const FilterSpec& spec :
       {no_shuffle_given, blosc2(6000, {.level = 10}), blosc2(6000, {.shuffle = 4}), blosc2(6000, {.compressor = 3}),
        blosc2(6000, {.block_bytes = 3}), blosc2(6000, {.element_size = 0}), blosc2(6000, {.shape = {100, 100}}),
        blosc2(6000, {.shape = {0, 100}}), blosc2(6000, {.element_size = 300, .shape = {4, 5}})}) {
    const Pipeline pipeline({spec}, 6000);
    EXPECT_TRUE(pipeline.can_decode());
    EXPECT_FALSE(pipeline.can_encode());
  }
}

}  // namespace
}  // namespace h5jet::codec
