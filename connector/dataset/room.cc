#include "connector/dataset/room.h"

#include <algorithm>

#include "connector/dataset/commit.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

std::uint64_t bytes_of_write(const host::NativeDataset& dataset, hid_t file_space) {
  const host::Api& h5 = dataset.library.h5;
  const host::ErrorStackGuard error_guard(h5);
  const host::Id whole(h5, h5.H5Iget_type(file_space) == H5I_DATASPACE ? H5I_INVALID_HID : dataset.space());
  const hssize_t elements = h5.H5Sget_select_npoints(whole ? whole.get() : file_space);
  return std::max<hssize_t>(elements, 0) * h5.H5Tget_size(host::Id(h5, dataset.type()).get());
}

}  // namespace

DiskRoom::Verdict room_in(const host::NativeDataset& dataset, catalog::File& file, std::uint64_t wanted,
                          std::uint64_t added) noexcept {
  if (file.description->driver == describe::Driver::kCore) return DiskRoom::Verdict::kAssured;
  const auto file_end = [&] {
    const host::ErrorStackGuard error_guard(dataset.library.h5);
    return dataset.file().end_of_allocation().value_or(HADDR_MAX);
  };
  return file.room.check(file.description->descriptor, wanted, added, std::cref(file_end));
}

bool secure_room_before_native_write(Context& context, catalog::File& file, const Request& write) {
  if (file.description->descriptor < 0) return true;
  const host::NativeDataset dataset = context.native(write.handle);
  const std::uint64_t bytes = bytes_of_write(dataset, write.file_space);
  if (room_in(dataset, file, context.write_behind().waiting_bytes() + bytes, bytes) != DiskRoom::Verdict::kShort)
    return true;
  store_own(context);
  return false;
}

}  // namespace h5jet::dataset
