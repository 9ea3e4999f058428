// One HDF5 library of the process, and its native connector.
#pragma once

#include <optional>
#include <tuple>

#include "connector/host/api.h"

namespace h5jet::host {

using Version = std::tuple<unsigned, unsigned, unsigned>;

// The handle of the HDF5 library whose code is at `address`, or null.
void* library_at(const void* address) noexcept;

struct Library {
  // Empty if the library has no connector interface that h5jet knows. Leaves its error stack as it was.
  static std::optional<Library> bind(void* handle) noexcept;

  // Whether h5jet knows what this version's native connector does, beyond the layout of its class.
  [[nodiscard]] bool is_known() const { return version < Version{2, 3, 0}; }

  // Due at the first file open after the library has started, with that call's property lists.
  void learn_identifiers(hid_t file_access, hid_t transfer) noexcept;

  // HDF5's own writable copy of `native`, through which it calls the native connector; or null if it cannot be found.
  [[nodiscard]] H5VL_class_t* registered_native() const noexcept;

  Api h5;
  Version version;
  H5VL_class_t native;
  std::size_t serial = 0;  // among the libraries of the process

  hid_t default_transfer = H5I_INVALID_HID;
  hid_t file_access_class = H5I_INVALID_HID;
  hid_t sec2_driver = H5I_INVALID_HID;
  hid_t core_driver = H5I_INVALID_HID;
};

}  // namespace h5jet::host
