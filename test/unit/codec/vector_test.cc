// The vector kernels against their definitions, on each instruction set that this machine has.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>

#include "codec/fletcher32.h"
#include "codec/shuffle.h"
#include "support.h"

namespace h5jet::codec {
namespace {

class Vector : public testing::TestWithParam<std::int64_t> {
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(GetParam());
    hwy::GetChosenTarget().Update(GetParam());
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(Targets, Vector, testing::Values(HWY_STATIC_TARGET, hwy::SupportedTargets()),
                         [](const auto& target) { return target.index == 0 ? "Baseline" : "Best"; });

Buffer plain_shuffle(const Buffer& in, std::size_t size) {
  const std::size_t elements = in.size() / size;
  Buffer out = in;
  for (std::size_t i = 0; i < elements * size; ++i) out[(i % size * elements) + (i / size)] = in[i];
  return out;
}

TEST_P(Vector, ShufflesEverySizeAndLength) {
  for (std::size_t size = 1; size <= 50; ++size) {
    for (std::size_t elements = 0; elements <= 100; ++elements) {
      const Buffer data = noise((elements * size) + (elements % size));
      Buffer planes(data.size());
      shuffle_buffer(data, size, planes.data());
      ASSERT_EQ(planes, plain_shuffle(data, size)) << elements << " of " << size;
      Buffer back(data.size());
      unshuffle_buffer(planes, size, back.data());
      ASSERT_EQ(back, data) << elements << " of " << size;
    }
  }
}

TEST_P(Vector, UnshuffleWritesOnlyTheRows) {
  constexpr std::size_t kElements = 400;
  for (const std::size_t size : {1, 2, 3, 4, 7, 8, 12, 16, 26, 32}) {
    const Buffer data = noise(kElements * size);
    const Buffer planes = plain_shuffle(data, size);
    for (std::size_t length = 0; length <= 110; ++length) {
      const UnshuffleRows rows{
          .first = 5, .length = length, .rows = 3, .row_step = 120, .out_stride = (length * size) + 19};
      Buffer out(rows.rows * rows.out_stride, std::byte{0xee});
      Buffer expected = out;
      for (std::size_t row = 0; row < rows.rows; ++row) {
        std::copy_n(&data[(rows.first + (row * rows.row_step)) * size], length * size,
                    &expected[row * rows.out_stride]);
      }
      unshuffle(planes.data(), kElements, size, rows, out.data());
      ASSERT_EQ(out, expected) << length << " of " << size;
    }
  }
}

std::uint32_t plain_fletcher32(const Buffer& data) {
  const auto add = [](std::uint32_t a, std::uint32_t b) { return a + b > 0xffff ? a + b - 0xffff : a + b; };
  std::uint32_t sum1 = 0;
  std::uint32_t sum2 = 0;
  for (std::size_t i = 0; i < data.size(); i += 2) {
    const std::uint32_t low = i + 1 < data.size() ? std::to_integer<std::uint32_t>(data[i + 1]) : 0;
    sum1 = add(sum1, (std::to_integer<std::uint32_t>(data[i]) * 256) + low);
    sum2 = add(sum2, sum1);
  }
  return (sum2 << 16U) | sum1;
}

TEST_P(Vector, Fletcher32UsesEndAroundCarry) {
  for (std::size_t size = 1; size < 200'000; size += 1 + (size / 20)) {
    for (const Buffer& data : {noise(size), Buffer(size), Buffer(size, std::byte{0xff})}) {
      ASSERT_EQ(fletcher32(data), plain_fletcher32(data)) << size;
    }
  }
}

}  // namespace
}  // namespace h5jet::codec
