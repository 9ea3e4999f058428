// The reader is freespace's, but only HDF5 can say what the right answer is.
#include "freespace/object_header.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <hdf5.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <tuple>

#include "freespace/posix_disk.h"
#include "test/unit/base/scratch_folder.h"

namespace h5jet::freespace {
namespace {

constexpr hsize_t kLength = 1000;

// Whether the format is the latest, and the size of the user block.
class ObjectHeader : public testing::TestWithParam<std::tuple<bool, hsize_t>> {
 protected:
  // What the reader finds for a dataset with these properties. If anything, that must be what HDF5 reports.
  std::optional<Range> storage_of(const std::function<void(hid_t)>& choose, std::size_t length_size = 8) {
    const auto [latest, user_block] = GetParam();
    const std::filesystem::path path = folder_.path() + "/x.h5";
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_libver_bounds(access, latest ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    H5Pset_userblock(creation, user_block);
    H5Pset_sizes(creation, 8, length_size);
    H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY);
    choose(properties);
    const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access);
    const hid_t space = H5Screate_simple(1, &kLength, nullptr);
    const hid_t dataset = H5Dcreate2(file, "x", H5T_STD_I32LE, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    H5O_info2_t info;
    haddr_t address = 0;
    EXPECT_GE(H5Oget_info3(dataset, &info, H5O_INFO_BASIC), 0);
    EXPECT_GE(H5VLnative_token_to_addr(file, info.token, &address), 0);
    const Range reported{H5Dget_offset(dataset), H5Dget_storage_size(dataset)};
    for (const hid_t id : {dataset, space, file, properties, creation, access}) H5Idec_ref(id);

    std::filesystem::resize_file(path, 64 * kKiB);  // so that no header is too near the end to be read
    const int descriptor = open(path.c_str(), O_RDONLY);
    const PosixDisk disk(descriptor);
    const std::optional<Range> found = ObjectHeaders(disk, user_block).contiguous_storage(address);
    close(descriptor);
    EXPECT_EQ(found.value_or(reported), reported);
    return found;
  }

 private:
  ScratchFolder folder_;
};

TEST_P(ObjectHeader, ShowsContiguousValuesWhereHdf5HasThem) {
  for (unsigned choices = 0; choices < 16; ++choices) {
    const auto choose = [choices](hid_t list) {
      const std::int32_t fill = 7;
      H5Pset_obj_track_times(list, (choices & 1U) != 0);
      if ((choices & 2U) != 0) H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED);
      if ((choices & 4U) != 0) H5Pset_attr_phase_change(list, 20, 10);
      if ((choices & 8U) != 0) H5Pset_fill_value(list, H5T_NATIVE_INT32, &fill);
    };
    EXPECT_TRUE(storage_of(choose)) << choices;
  }
  EXPECT_TRUE(storage_of([](hid_t list) { H5Pset_dset_no_attrs_hint(list, true); }));
}

TEST_P(ObjectHeader, LeavesAnyOtherStorageToHdf5) {
  EXPECT_FALSE(storage_of([](hid_t list) { H5Pset_alloc_time(list, H5D_ALLOC_TIME_LATE); }));
  EXPECT_FALSE(storage_of([](hid_t list) { H5Pset_chunk(list, 1, &kLength); }));
  EXPECT_FALSE(storage_of([](hid_t list) { H5Pset_layout(list, H5D_COMPACT); }));
  EXPECT_FALSE(storage_of([](hid_t list) {
    H5Pset_fill_time(list, H5D_FILL_TIME_NEVER);
    H5Pset_external(list, "never_written", 0, H5F_UNLIMITED);
  }));
  EXPECT_FALSE(storage_of([](hid_t) {}, 4));
}

INSTANTIATE_TEST_SUITE_P(Formats, ObjectHeader, testing::Combine(testing::Bool(), testing::Values(0, 1024)));

}  // namespace
}  // namespace h5jet::freespace
