#include <algorithm>
#include <utility>

#include "test/unit/connector/type_support.h"

namespace h5jet::describe {
namespace {

constexpr H5T_str_t kPaddings[] = {H5T_STR_NULLTERM, H5T_STR_NULLPAD, H5T_STR_SPACEPAD};

class TypeRecordTest : public TypeTest {
 protected:
  using Pair = std::pair<hid_t, hid_t>;

  // A source and a target that h5jet must serve.
  Pair random_pair(int depth) {
    if (below(5) < 2) {
      const hid_t same = below(8) == 0 ? own(H5Tcreate(H5T_OPAQUE, 1 + below(70))) : random_change(depth).first;
      return {same, same};
    }
    return random_change(depth);
  }

  Pair random_change(int depth) {
    static constexpr const char* kIntegers[] = {"<i1", "<u1", "<i2", ">u2", "<i4", ">i4", "<u4", "<i8", ">u8"};
    const auto integer = [&] { return kIntegers[below(std::size(kIntegers))]; };
    switch (below(depth > 0 ? 10 : 7)) {
      case 0:
        return {number(integer()), number(integer())};
      case 1:
        return {number(integer()), number(below(2) == 0 ? "<f4" : ">f8")};
      case 2:
        return {number(below(2) == 0 ? "<f4" : ">f4"), number("<f8")};
      case 3:
        return {H5T_NATIVE_DOUBLE, below(2) == 0 ? H5T_NATIVE_FLOAT : H5T_NATIVE_SHORT};
      case 4:
        return {text(1 + below(9), kPaddings[below(3)]), text(1 + below(9), kPaddings[below(3)])};
      case 5:
        return {enumeration("<i1", {{"a", 0}, {"b", 1}}),
                enumeration(integer(), {{"b", 1}, {"c", 9}, {"a", 5 * static_cast<int>(below(2))}})};
      case 6: {
        const char* base = integer();
        return {enumeration(base, {{"a", 0}, {"b", 100}}), number(below(2) == 0 ? base : "<f8")};
      }
      case 7: {
        const auto [from, to] = random_pair(depth - 1);
        const std::vector<hsize_t> shape{1 + below(5), 1 + below(4)};
        return {array(from, shape), array(to, shape)};
      }
      default:
        return random_records(depth - 1);
    }
  }

  Pair random_records(int depth) {
    std::vector<Field> sources, targets;
    const bool alike = below(3) == 0;  // common members keep their types and come first
    const std::size_t common = 1 + below(4);
    Pair types;
    for (std::size_t i = 0; i < common + 2; ++i) {
      if (i == 0 || below(3) != 0) types = random_pair(depth);
      const std::string name = std::to_string(below(100)) + "_" + std::to_string(i);
      const std::size_t side = i < common ? 0 : 1 + below(3);
      if (side <= 1) sources.push_back({name, 0, types.first});
      if (side % 2 == 0) targets.push_back({name, 0, alike ? types.first : types.second});
    }
    if (below(3) == 0) std::ranges::shuffle(targets, random_);
    const std::size_t gap = below(2) * below(4);
    return {lay_out(sources, gap), lay_out(targets, below(3) != 0 ? gap : below(4))};
  }

  hid_t lay_out(std::vector<Field> fields, std::size_t gap) {
    std::size_t size = gap / 2;
    for (Field& field : fields) {
      field.offset = size;
      size += H5Tget_size(field.type) + gap;
    }
    std::ranges::shuffle(fields, random_);  // the order of insertion must not matter
    return compound(size, fields);
  }

  hid_t complex(const std::string& part) {
    const hid_t type = number(part);
    return compound(2 * H5Tget_size(type), {{"r", 0, type}, {"i", H5Tget_size(type), type}});
  }
};

class TypeRandomTest : public TypeRecordTest, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(TypeDepth, TypeRandomTest, testing::Values(0, 1, 2));

TEST_P(TypeRandomTest, RecordsEqualHdf5) {
  for (int round = 0; round < 400 >> GetParam() && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    auto [source, target] = random_records(GetParam());
    if (below(8) == 0) std::tie(source, target) = Pair{array(source, {3}), array(target, {3})};
    const std::size_t most = 30000 / std::max(H5Tget_size(source), H5Tget_size(target));
    expect_as_hdf5(source, target, 2 + below(1 + most));
  }
}

TEST_F(TypeRecordTest, CopiesGapsOnlyBetweenLeadingMembers) {
  const Field a{"a", 1, number("<i1")}, b{"b", 4, number("<i4")}, c{"c", 8, number("<f8")};
  const hid_t whole = compound(16, {a, b, c}), leading = compound(8, {a, b}), others = compound(16, {a, c});
  EXPECT_TRUE(plan(whole, leading).value().writes_whole_target());
  EXPECT_FALSE(plan(whole, leading).value().reads_whole_source());
  EXPECT_FALSE(plan(whole, others).value().writes_whole_target());
  for (const hid_t part : {leading, others, compound(20, {a, b}), compound(4, {{"absent", 0, b.type}})}) {
    expect_as_hdf5(whole, part);
    expect_as_hdf5(part, whole);
  }
}

TEST_F(TypeRecordTest, ConvertsComplexNumbersAndBools) {
  expect_as_hdf5(complex("<f4"), complex("<f8"));
  expect_as_hdf5(complex(">f4"), complex("<f8"));
  expect_as_hdf5(complex(">f8"), complex("<f8"));
  const hid_t boolean = enumeration("<i1", {{"FALSE", 0}, {"TRUE", 1}});
  EXPECT_TRUE(plan(boolean, own(H5Tcopy(boolean))).value().is_identity());
  expect_as_hdf5(enumeration("<u1", {{"TRUE", 1}, {"FALSE", 0}}), boolean);
  expect_as_hdf5(enumeration(">i4", {{"TRUE", 1}, {"FALSE", 0}}), boolean);
}

TEST_F(TypeRecordTest, ConvertsEnumerationsByName) {
  for (const char* from : {"<i1", "<u1", "<i2", ">i2", "<u2", "<i4", ">u4", "<i8", ">u8"}) {
    SCOPED_TRACE(from);
    const hid_t target = enumeration(">i2", {{"c", -300}, {"b", 1}, {"a", 7}, {"d", 0}});
    expect_as_hdf5(enumeration(from, {{"a", 3}, {"b", 4}, {"c", 5}}), target);
    expect_as_hdf5(enumeration(from, {{"a", -100}, {"b", 1}, {"c", 70000}}), target);
    EXPECT_FALSE(plan(enumeration(from, {{"a", 0}, {"unknown", 1}}), target));
  }
}

TEST_F(TypeRecordTest, ConvertsStrings) {
  for (const H5T_str_t from : kPaddings) {
    for (const H5T_str_t to : kPaddings) {
      for (const std::size_t size : {1, 3, 4, 7}) expect_as_hdf5(text(4, from), text(size, to));
    }
  }
}

TEST_F(TypeRecordTest, RefusesWhatHdf5Refuses) {
  const hid_t utf8 = text(4, H5T_STR_NULLPAD);
  H5Tset_cset(utf8, H5T_CSET_UTF8);
  const hid_t integer = number("<i4");
  EXPECT_FALSE(plan(text(4, H5T_STR_NULLPAD), utf8));
  EXPECT_FALSE(plan(utf8, integer));
  EXPECT_FALSE(plan(array(integer, {2, 3}), array(integer, {3, 2})));
  EXPECT_FALSE(plan(compound(4, {{"a", 0, utf8}}), compound(4, {{"a", 0, integer}})));
  EXPECT_FALSE(plan(compound(4, {{"a", 0, integer}}), integer));
}

TEST_F(TypeRecordTest, RefusesVariableLengthsAndReferencesAtAnyDepth) {
  const Field plain{"plain", 0, number("<i4")};
  EXPECT_TRUE(is_fixed_size(h5_, array(compound(4, {plain}), {2})));
  for (const hid_t type : {text(H5T_VARIABLE, H5T_STR_NULLTERM), own(H5Tvlen_create(plain.type)), H5T_STD_REF_OBJ,
                           H5T_STD_REF_DSETREG, H5T_STD_REF}) {
    const hid_t record = compound(200, {plain, {"other", 8, array(type, {2})}});
    EXPECT_FALSE(is_fixed_size(h5_, type));
    EXPECT_FALSE(is_fixed_size(h5_, record));
    EXPECT_FALSE(plan(record, record));
    EXPECT_FALSE(plan(record, compound(4, {plain})));
    EXPECT_FALSE(plan(compound(4, {plain}), record));
  }
}

// It changes nothing, so no probe could tell it from a copy.
herr_t keep_bytes(hid_t, hid_t, H5T_cdata_t*, std::size_t, std::size_t, std::size_t, void*, void*, hid_t) { return 0; }

TEST_F(TypeRecordTest, RefusesAFunctionThatTheProgramRegistered) {
  const hid_t from = enumeration("<i4", {{"private", 1}}), to = number("<i4");
  const std::vector<Pair> pairs{
      {from, to}, {array(from, {2}), array(to, {2})}, {compound(4, {{"a", 0, from}}), compound(8, {{"a", 4, to}})}};
  for (const auto& [source, target] : pairs) EXPECT_TRUE(plan(source, target));
  ASSERT_GE(H5Tregister(H5T_PERS_HARD, "keep_bytes", from, to, keep_bytes), 0);
  for (const auto& [source, target] : pairs) EXPECT_FALSE(plan(source, target));
}

}  // namespace
}  // namespace h5jet::describe
