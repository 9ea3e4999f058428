#include "layout/streaming.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

namespace h5jet::layout {
namespace {

TEST(Streaming, WritesExactlyWhatOrdinaryStoresWould) {
  std::mt19937_64 random(1);
  const auto up_to = [&](std::uint64_t most) { return 1 + (random() % most); };
  for (int turn = 0; turn < 400; ++turn) {
    const std::size_t size = turn % 20 == 0 ? 8000 + up_to(400) : up_to(24);
    Rows rows{.length = up_to(size > 24 ? 3 : 1U << (turn % 13)), .count = up_to(20)};
    rows.chunk = {.offset = up_to(9), .step = up_to(3), .row_step = up_to(5000)};
    if (turn % 3 == 0) rows.chunk.row_step = rows.length * rows.chunk.step;
    rows.memory = {.offset = up_to(70), .step = turn % 7 == 0 ? 2U : 1U};
    rows.memory.row_step = (rows.length * rows.memory.step) + up_to(50) - 1;

    // Each element shows where in the chunk it came from.
    const auto write = [size](const Rows& part, std::byte* memory) {
      for (std::uint64_t row = 0; row < part.count; ++row) {
        for (std::uint64_t i = 0; i < part.length; ++i) {
          const std::uint64_t from = part.chunk.offset + (row * part.chunk.row_step) + (i * part.chunk.step);
          const std::uint64_t to = part.memory.offset + (row * part.memory.row_step) + (i * part.memory.step);
          std::memset(memory + (to * size), static_cast<int>(from % 251), size);
        }
      }
    };
    std::vector expected((rows.memory.offset + (rows.count * rows.memory.row_step)) * size, std::byte{0xff});
    std::vector actual = expected;
    write(rows, expected.data());
    stream_rows(rows, size, actual.data(), write);
    ASSERT_TRUE(actual == expected) << turn;
  }
}

}  // namespace
}  // namespace h5jet::layout
