// Copies of stacks against a model that goes element by element.
#include "layout/scatter.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "layout/tiles.h"

namespace h5jet::layout {
namespace {

class Stacks : public testing::Test {
 protected:
  void check(const record::Conversion& conversion) {
    int short_rows = 0;
    for (int round = 0; round < 60; ++round) {
      Stack stack{
          .rows = {.length = between(1, round % 3 == 0 ? 40 : 9), .count = between(1, round % 10 == 0 ? 700 : 9)},
          .layers = between(1, round % 10 == 1 ? 200 : 3)};
      stack.chunk_step = place(stack.rows, stack.rows.chunk);
      stack.memory_step = place(stack.rows, stack.rows.memory);
      short_rows += has_short_rows(stack, conversion.target_size()) ? 1 : 0;
      ASSERT_TRUE(copies_as_the_model(stack, conversion)) << round;
    }
    EXPECT_GT(short_rows, 0);
  }

 private:
  std::uint64_t between(std::uint64_t low, std::uint64_t high) { return low + (random_() % (high - low + 1)); }

  // Chooses one side's steps, often with no gaps, and gives the step between its layers.
  std::uint64_t place(const Rows& rows, Placement& side) {
    const std::uint64_t most_gap = between(0, 2);
    side.offset = between(0, 5);
    side.step = 1 + between(0, most_gap);
    side.row_step = (rows.length * side.step) + between(0, most_gap);
    return (rows.count * side.row_step) + between(0, most_gap);
  }

  bool copies_as_the_model(const Stack& stack, const record::Conversion& conversion) {
    const std::size_t from_size = conversion.source_size();
    const std::size_t to_size = conversion.target_size();
    std::vector<std::byte> chunk((stack.rows.chunk.offset + (stack.layers * stack.chunk_step)) * from_size);
    for (std::size_t i = 0; i < chunk.size(); ++i) chunk[i] = static_cast<std::byte>(i % 251);
    std::vector<std::byte> expected((stack.rows.memory.offset + (stack.layers * stack.memory_step)) * to_size,
                                    std::byte{0xff});
    std::vector<std::byte> copied = expected;
    stack.for_each_layer([&](const Rows& rows) {
      for (std::uint64_t i = 0; i < rows.count * rows.length; ++i) {
        const auto at = [&](const Placement& side) {
          return side.offset + (i / rows.length * side.row_step) + (i % rows.length * side.step);
        };
        conversion.apply(&chunk[at(rows.chunk) * from_size], 0, &expected[at(rows.memory) * to_size], to_size, 1);
      }
    });
    scatter(stack, conversion, chunk.data(), copied.data());
    return copied == expected;
  }

  std::mt19937_64 random_{1};
};

TEST_F(Stacks, AreCopiedAtEveryElementSize) {
  for (const std::size_t size : {1, 2, 3, 4, 5, 8, 12, 16, 24, 40, 64, 100}) {
    SCOPED_TRACE(size);
    check(record::Conversion::identity(size));
  }
}

// Writes each source byte several times over, or only the first few.
class Resize final : public record::Kernel {
 public:
  Resize(std::size_t from, std::size_t to) : from_(from), to_(to) {}
  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept override {
    for (std::size_t i = 0; i < source.count() * to_; ++i) {
      target.data()[(i / to_ * target.stride()) + (i % to_)] =
          source.data()[(i / to_ * source.stride()) + (i % to_ % from_)];
    }
  }

 private:
  std::size_t from_;
  std::size_t to_;
};

TEST_F(Stacks, AreConvertedToLargerAndSmallerElements) {
  for (const auto& [from, to] : {std::pair<std::size_t, std::size_t>{1, 4}, {8, 2}, {3, 24}}) {
    SCOPED_TRACE(from);
    check(record::Conversion({.source_size = from, .target_size = to}, std::make_shared<Resize>(from, to)));
  }
}

TEST_F(Stacks, LeaveTheBytesThatAConversionDoesNotWrite) {
  check(record::Conversion({.source_size = 2, .target_size = 8, .writes_whole_target = false},
                           std::make_shared<Resize>(2, 3)));
}

}  // namespace
}  // namespace h5jet::layout
