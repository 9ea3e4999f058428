// What needs no HDF5. The tests of connector/describe compare every kernel's results with HDF5's.
#include "record/conversion.h"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

#include "record/composite.h"
#include "record/number.h"

namespace h5jet::record {
namespace {

constexpr Number kFloat{Number::Kind::kFloat, 4};
constexpr Number kDouble{Number::Kind::kFloat, 8};

std::vector<std::byte> counting(std::size_t size) {
  std::vector<std::byte> bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(1 + i % 251);
  return bytes;
}

TEST(Conversion, IdentityCopiesEverySizeAtEveryStride) {
  for (std::size_t size = 1; size <= 70; ++size) {
    for (const std::size_t source_stride : {std::size_t{0}, size, size + 3}) {
      for (const std::size_t target_stride : {size, size + 1}) {
        for (const std::size_t count : {0, 1, 2, 67}) {
          const std::vector<std::byte> source = counting(count * source_stride + size);
          std::vector<std::byte> expected(count * target_stride + 1), actual = expected;
          for (std::size_t i = 0; i < count; ++i) {
            std::memcpy(&expected[i * target_stride], &source[i * source_stride], size);
          }
          Conversion::identity(size).apply(source.data(), source_stride, actual.data(), target_stride, count);
          ASSERT_EQ(actual, expected) << size << " " << source_stride << " " << target_stride << " " << count;
        }
      }
    }
  }
}

TEST(Conversion, RepeatsOneSourceElement) {
  const float source[] = {1.5F, -2.0F};
  const Conversion widen = convert_numbers(kFloat, kDouble).value();
  for (const std::size_t length : {1, 2}) {
    std::vector<double> target(1500 * length);
    convert_arrays(widen, length)
        .apply(reinterpret_cast<const std::byte*>(source), 0, reinterpret_cast<std::byte*>(target.data()),
               length * sizeof(double), 1500);
    for (std::size_t i = 0; i < target.size(); ++i) ASSERT_EQ(target[i], source[i % length]);
  }
}

TEST(Conversion, MergesNeighbouringCopies) {
  const Conversion two = Conversion::identity(2), four = Conversion::identity(4);
  EXPECT_TRUE(convert_records(6, 6, {{2, 2, four}, {0, 0, two}}).is_identity());
  EXPECT_TRUE(convert_arrays(two, 3).is_identity());
  EXPECT_FALSE(convert_records(6, 6, {{2, 0, four}, {0, 4, two}}).is_identity());
}

TEST(Conversion, KnowsWhatANestedRecordLeavesOut) {
  const Conversion narrowing = convert_records(8, 4, {{4, 0, Conversion::identity(4)}});
  const Conversion widening = convert_records(4, 12, {{0, 4, convert_numbers(kFloat, kDouble).value()}});
  const Conversion reads_part = convert_records(16, 8, {{0, 0, convert_arrays(narrowing, 2)}});
  EXPECT_FALSE(reads_part.reads_whole_source());
  EXPECT_TRUE(reads_part.writes_whole_target());
  EXPECT_FALSE(reads_part.traits().computes_floats);
  const Conversion writes_part = convert_records(5, 13, {{0, 0, widening}, {4, 12, Conversion::identity(1)}});
  EXPECT_TRUE(writes_part.reads_whole_source());
  EXPECT_FALSE(writes_part.writes_whole_target());
  EXPECT_TRUE(writes_part.traits().computes_floats);
}

}  // namespace
}  // namespace h5jet::record
