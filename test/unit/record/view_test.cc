#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <vector>

#include "h5jet/record.h"

namespace h5jet {
namespace {

using ::testing::ElementsAre;

template <typename View>
concept Writable = requires(View view) { view.template put<char>(0, 'x'); };
static_assert(Writable<RecordView> && !Writable<ConstRecordView>);
static_assert(std::is_convertible_v<RecordView, ConstRecordView> &&
              !std::is_convertible_v<ConstRecordView, RecordView>);
static_assert(std::is_convertible_v<RecordArray, ConstRecordArray> &&
              !std::is_convertible_v<ConstRecordArray, RecordArray>);

std::vector<int> values(std::span<const std::byte> bytes) {
  std::vector<int> result;
  for (const std::byte byte : bytes) result.push_back(std::to_integer<int>(byte));
  return result;
}

template <typename T>
class FieldTest : public testing::Test {};
using FieldTypes = testing::Types<char, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                                  std::uint32_t, std::int64_t, std::uint64_t, float, double>;
TYPED_TEST_SUITE(FieldTest, FieldTypes);

TYPED_TEST(FieldTest, KeepsValuesAtAnyAlignmentInEitherOrder) {
  using Limits = std::numeric_limits<TypeParam>;
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    for (std::size_t offset = 0; offset < 8; ++offset) {
      std::array<std::byte, 32> buffer{};
      const RecordView view(buffer, order);
      view.put<TypeParam>(offset, Limits::max());
      view.put<TypeParam>(offset, 2, Limits::lowest());
      const ConstRecordView reader = view;
      EXPECT_EQ(reader.get<TypeParam>(offset), Limits::max());
      EXPECT_EQ(reader.get<TypeParam>(offset, 1), TypeParam{});
      EXPECT_EQ(reader.get<TypeParam>(offset, 2), Limits::lowest());
    }
  }
}

TEST(RecordView, StoresBytesInItsOrder) {
  std::array<std::byte, 6> buffer{};
  RecordView(buffer, std::endian::big).put<std::uint32_t>(1, 0x01020304);
  EXPECT_THAT(values(buffer), ElementsAre(0, 1, 2, 3, 4, 0));
  RecordView(buffer, std::endian::little).put<std::uint32_t>(1, 0x01020304);
  EXPECT_THAT(values(buffer), ElementsAre(0, 4, 3, 2, 1, 0));
  RecordView(buffer, std::endian::big).put<float>(1, 1.0F);
  EXPECT_THAT(values(buffer), ElementsAre(0, 0x3f, 0x80, 0, 0, 0));
}

TEST(RecordView, RefusesBuffersThatAreTooShort) {
  constexpr std::size_t kHuge = std::numeric_limits<std::size_t>::max();
  std::array<std::byte, 12> buffer{};
  EXPECT_TRUE(RecordView::over(buffer, 12));
  EXPECT_FALSE(RecordView::over(buffer, 13));
  EXPECT_EQ(RecordView::over(buffer, 4, std::endian::big, 8).value().buffer().data(), &buffer[8]);
  EXPECT_FALSE(RecordView::over(buffer, 4, std::endian::big, 9));
  EXPECT_FALSE(RecordView::over(buffer, 4, std::endian::big, kHuge));
  EXPECT_FALSE(RecordView::over(buffer, kHuge, std::endian::big, 4));
  EXPECT_TRUE(RecordArray::over(buffer, 4, 3));
  EXPECT_FALSE(RecordArray::over(buffer, 4, 4));
  EXPECT_FALSE(RecordArray::over(buffer, 2, kHuge / 2 + 1));
  EXPECT_TRUE(ConstRecordArray::over({}, 4, 0).value().field(2, 2).buffer().empty());
}

TEST(RecordView, NestedRecordsShareBytesAndOrder) {
  std::array<std::byte, 7> buffer{};
  const RecordView outer(buffer, std::endian::big);
  outer.record(1, 3).put<std::uint16_t>(1, 0x0102);
  outer.record(1, 3, 1).put<char>(0, 9);
  outer.records(1, 3, 2)[1].put<std::uint16_t>(1, 0x0304);
  EXPECT_THAT(values(outer.buffer()), ElementsAre(0, 0, 1, 2, 9, 3, 4));
  EXPECT_THAT(values(outer.buffer(2, 2)), ElementsAre(1, 2));
}

TEST(RecordArray, ProjectsOneField) {
  std::array<std::byte, 8> buffer{};
  const RecordArray field = RecordArray::over(buffer, 4, 2, std::endian::big).value().field(1, 2);
  for (std::size_t i = 0; i < field.count(); ++i) field[i].put<std::uint16_t>(0, 0x0101 + i);
  EXPECT_THAT(values(buffer), ElementsAre(0, 1, 1, 0, 0, 1, 2, 0));
  EXPECT_THAT(values(ConstRecordArray(field).buffer()), ElementsAre(1, 1, 0, 0, 1, 2));
}

TEST(RecordLayout, PacksUnlessAligned) {
  RecordLayout point;
  EXPECT_EQ(point.add<char>(), 0);
  EXPECT_EQ(point.add<float>(3), 1);
  point.align(8);
  point.align(8);
  EXPECT_EQ(point.size(), 16);
  RecordLayout line;
  EXPECT_EQ(line.add_bytes(3), 0);
  EXPECT_EQ(line.add(point, 2), 3);
  EXPECT_EQ(line.size(), 35);
}

}  // namespace
}  // namespace h5jet
