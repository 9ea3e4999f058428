// HDF5's error stack. Nearly every API call clears it, and a failing one prints it.
#pragma once

#include "connector/host/api.h"

namespace h5jet::host {

// A scope for h5jet's own HDF5 calls. It prints none of their errors, and ends with the stack as it began.
class ErrorStackGuard {
 public:
  explicit ErrorStackGuard(const Api& h5) noexcept;
  ErrorStackGuard(const ErrorStackGuard&) = delete;
  ErrorStackGuard& operator=(const ErrorStackGuard&) = delete;
  ~ErrorStackGuard();

 private:
  const Api& h5_;
  hid_t earlier_ = H5I_INVALID_HID;
  unsigned is_v2_ = 1;
  H5E_auto2_t print2_ = nullptr;
  herr_t (*print1_)(void*) = nullptr;
  void* print_data_ = nullptr;
};

// The description of the error at one end of the stack, or an empty one. Valid until the stack changes.
const char* innermost_error(const Api& h5) noexcept;
const char* outermost_error(const Api& h5) noexcept;

// Adds an error of h5jet's to the stack, for a callback that is about to fail.
class ErrorClass {
 public:
  void push(const Api& h5, const char* message) noexcept;

 private:
  hid_t class_ = H5I_INVALID_HID;
  hid_t major_ = H5I_INVALID_HID;
  hid_t minor_ = H5I_INVALID_HID;
};

}  // namespace h5jet::host
