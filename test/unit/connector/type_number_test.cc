#include <cfenv>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>

#include "test/unit/connector/type_support.h"

#ifdef __SSE__
#include <pmmintrin.h>
#endif

namespace h5jet::describe {
namespace {

using TypeNumberTest = TypeTest;

std::vector<std::string> all_numbers() {
  std::vector<std::string> names;
  for (const std::string order : {"<", ">"}) {
    for (const char* type : {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}) {
      names.push_back(order + type);
    }
  }
  return names;
}

// The table in docs/records.md.
bool must_be_served(const std::string& from, const std::string& to) {
  constexpr char kNative = std::endian::native == std::endian::little ? '<' : '>';
  if (from.substr(1) == to.substr(1)) return true;
  if (to.ends_with("f2")) return false;
  if (from[1] != 'f' || (to[1] == 'f' && from[2] < to[2])) return true;
  return !from.ends_with("f2") && (to[1] == 'u' || (from[0] == kNative && to[0] == kNative));
}

TEST_F(TypeNumberTest, EveryPairEqualsHdf5OrIsRefused) {
  for (const std::string& from : all_numbers()) {
    const hid_t source = number(from);
    const Buffer elements = values(source, 6000);
    for (const std::string& to : all_numbers()) {
      SCOPED_TRACE(testing::Message() << from << " to " << to);
      const hid_t target = number(to);
      if (!must_be_served(from, to) && !plan(source, target)) continue;
      expect_as_convert(source, target, elements);
      expect_as_read_and_write(source, target, values(source, 200));
    }
  }
}

TEST_F(TypeNumberTest, EveryHalfFloatEqualsHdf5) {
  std::vector<std::uint16_t> halves(1 << 16);
  std::iota(halves.begin(), halves.end(), 0);
  const auto bytes = std::as_bytes(std::span(halves));
  for (const char* from : {"<f2", ">f2"}) {
    for (const char* to : {"<f4", "<f8"}) expect_as_convert(number(from), number(to), {bytes.begin(), bytes.end()});
  }
}

// HDF5's bit-by-bit routine rounds a value differently once it has met a denormal in the same call.
TEST_F(TypeNumberTest, RefusesToNarrowForeignFloats) {
  EXPECT_FALSE(plan(number(">f8"), number("<f4")));
  EXPECT_FALSE(plan(number("<f8"), number(">f4")));
}

TEST_F(TypeNumberTest, CopiesButDoesNotConvertUnusualFormats) {
  const hid_t twelve_bits = number("<i2");
  H5Tset_precision(twelve_bits, 12);
  const hid_t other_bias = number("<f4");
  H5Tset_ebias(other_bias, 100);
  for (const hid_t type : {twelve_bits, other_bias, H5T_NATIVE_LDOUBLE}) {
    EXPECT_TRUE(plan(type, type).value().is_identity());
    EXPECT_FALSE(plan(type, number("<i4")));
    EXPECT_FALSE(plan(number("<i4"), type));
  }
}

// A padding flag changes no bit of these types, but takes HDF5 off its compiled casts.
TEST_F(TypeNumberTest, FollowsHdf5OntoItsOtherPath) {
  const hid_t flagged = number("<f4");
  H5Tset_pad(flagged, H5T_PAD_ONE, H5T_PAD_ONE);
  expect_as_hdf5(flagged, number("<f8"));
  EXPECT_FALSE(plan(number("<f8"), flagged));
}

TEST_F(TypeNumberTest, SwapsBitfields) {
  expect_as_hdf5(H5T_STD_B8BE, H5T_STD_B8LE);
  expect_as_hdf5(H5T_STD_B32BE, H5T_STD_B32LE);
  EXPECT_FALSE(plan(H5T_STD_B16LE, H5T_STD_B32LE));
}

TEST_F(TypeNumberTest, PlansAndComputesInTheDefaultFloatMode) {
  const std::vector<void (*)()> changes{
      [] { std::fesetround(FE_UPWARD); },
#ifdef __SSE__
      [] { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); },
      [] { _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON); },
      [] { feenableexcept(FE_INVALID | FE_OVERFLOW); },
#endif
  };
  const Buffer elements = values(H5T_NATIVE_DOUBLE, 2000);
  Buffer expected = elements;
  H5Tconvert(H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT, 2000, expected.data(), nullptr, H5P_DEFAULT);
  expected.resize(2000 * sizeof(float));
  for (const auto change : changes) {
    std::fesetenv(FE_DFL_ENV);
    change();
    const record::Conversion conversion = plan(H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT).value();
    Buffer ours(expected.size());
    conversion.apply(elements.data(), sizeof(double), ours.data(), sizeof(float), 2000);
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
    EXPECT_FALSE(conversion.suits_this_thread());
    EXPECT_TRUE(plan(number(">f4"), number("<f4")).value().suits_this_thread());
    std::fesetenv(FE_DFL_ENV);
    EXPECT_TRUE(conversion.suits_this_thread());
    EXPECT_TRUE(ours == expected);
  }
}

}  // namespace
}  // namespace h5jet::describe
