// One HDF5 library of the process, and its native connector.
#pragma once

#include <optional>

#include "connector/host/api.h"
#include "connector/host/capabilities.h"
#include "connector/host/probes.h"

namespace h5jet::host {

// The handle of the HDF5 library whose code is at `address`, or null.
void* library_at(const void* address) noexcept;

struct Library {
  // Empty if the library's H5VL_class_t is not the one that h5jet knows. Leaves its error stack as it was.
  static std::optional<Library> bind(void* handle) noexcept;

  // Call at the first file open after each start of the library, with that call's property lists. Sets the identifiers
  // below, and runs the self-check if it is due.
  void start(hid_t fapl, hid_t dxpl) noexcept;

  // HDF5's own writable copy of `native`, through which it calls the native connector; or null if it cannot be found.
  [[nodiscard]] H5VL_class_t* registered_native() const noexcept;

  Api h5;
  Version version;
  Capabilities capabilities;
  NativeClass native;
  mutable Probes probes;
  std::size_t serial = 0;  // among the libraries of the process

  // H5P_DATASET_XFER_DEFAULT, H5P_FILE_ACCESS, H5FD_SEC2 and H5FD_CORE, whose macros hide data symbols.
  hid_t default_transfer = H5I_INVALID_HID;
  hid_t file_access_class = H5I_INVALID_HID;
  hid_t sec2_driver = H5I_INVALID_HID;
  hid_t core_driver = H5I_INVALID_HID;
};

}  // namespace h5jet::host
