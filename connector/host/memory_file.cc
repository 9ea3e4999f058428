#include "connector/host/memory_file.h"

#include <atomic>
#include <string>

namespace h5jet::host {

namespace {

// HDF5 first looks for a file of the name, and none can be under a device.
constexpr const char* kPrefix = "/dev/null/h5jet-";

}  // namespace

bool names_memory_file(std::string_view name) noexcept { return name.starts_with(kPrefix); }

hid_t create_memory_file(const Library& library) {
  constexpr unsigned kTruncate = 0x02;  // H5F_ACC_TRUNC, whose macro calls into the library
  static std::atomic<std::uint64_t> created{0};
  const Api& h5 = library.h5;
  const Id access(h5, h5.H5Pcreate(library.file_access_class));
  if (h5.H5Pset_fapl_core(access.get(), kMiB, false) < 0) return H5I_INVALID_HID;
  const std::string name = kPrefix + std::to_string(++created);
  return h5.H5Fcreate(name.c_str(), kTruncate, H5P_DEFAULT, access.get());
}

}  // namespace h5jet::host
