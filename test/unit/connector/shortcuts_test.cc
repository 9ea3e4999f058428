#include "connector/host/shortcuts.h"

#include <array>
#include <tuple>

#include "test/unit/connector/type_support.h"

namespace h5jet::describe {
namespace {

using Three = std::array<hsize_t, 3>;

auto answers(const host::Api& h5, hid_t id) {
  const host::Dataspace space(h5, id);
  Three extent{};
  Three first{};
  Three last{};
  const int rank = space.extent(extent.data());
  const bool inside = space.selected_elements() > 0 && space.bounds(first.data(), last.data());
  return std::tuple(static_cast<bool>(space), rank, extent, space.selected_elements(), space.selection_kind(), inside,
                    first, last);
}

host::Api without_shortcuts(host::Api h5) {
  h5.inner.reset();
  return h5;
}

TEST_F(TypeTest, ShortcutsDescribeADataspaceAsThePublicFunctionsDo) {
  ASSERT_TRUE(h5_.inner);
  const host::Api plain = without_shortcuts(h5_);
  const auto three_below = [&](std::size_t bound, hsize_t least) {
    return Three{least + below(bound), least + below(bound), least + below(bound)};
  };
  for (int turn = 0; turn < 500; ++turn) {
    const Three extent = three_below(9, 1);
    const host::Id space(h5_, H5Screate_simple(static_cast<int>(below(4)), extent.data(), nullptr));
    const int kind = H5Sget_simple_extent_ndims(space.get()) == 0 ? 0 : turn % 4;
    for (std::size_t parts = 1 + below(2); parts > 0; --parts) {
      const Three start = three_below(5, 0);
      const Three count = three_below(3, 1);
      if (kind == 1) H5Sselect_none(space.get());
      if (kind == 2) H5Sselect_elements(space.get(), H5S_SELECT_APPEND, 1, start.data());
      if (kind == 3) {
        H5Sselect_hyperslab(space.get(), parts == 1 && turn % 8 == 3 ? H5S_SELECT_OR : H5S_SELECT_SET, start.data(),
                            nullptr, count.data(), nullptr);
      }
    }
    const std::array<hssize_t, 3> offset{static_cast<hssize_t>(below(3)) - 1, 0, 1};
    if (kind >= 2 && turn % 3 == 0) H5Soffset_simple(space.get(), offset.data());
    EXPECT_EQ(answers(h5_, space.get()), answers(plain, space.get())) << turn;
  }
  for (const hid_t bad : {hid_t{-1}, hid_t{H5S_PLIST}, number("<f4")}) {
    EXPECT_FALSE(host::Dataspace(h5_, bad));
    EXPECT_FALSE(host::Dataspace(plain, bad));
  }
}

TEST_F(TypeTest, ShortcutsCompareTypesAsThePublicFunctionDoes) {
  const std::array types{number("<f4"), number(">f4"), number("<i4"), compound(8, {{"a", 0, number("<i4")}}),
                         compound(8, {{"b", 0, number("<i4")}})};
  for (const host::Api& h5 : {h5_, without_shortcuts(h5_)}) {
    for (const hid_t known : types) {
      for (const hid_t other : types) EXPECT_EQ(host::is_same_type(h5, known, own(H5Tcopy(other))), known == other);
      EXPECT_FALSE(host::is_same_type(h5, known, -1));
    }
  }
}

}  // namespace
}  // namespace h5jet::describe
