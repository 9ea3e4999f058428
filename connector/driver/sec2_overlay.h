// h5jet's file driver: a few callbacks laid over those of one HDF5 library's sec2 driver.
//
// HDF5 does not see that two drivers have the same file open, and a program can reach sec2 past the connector, through
// an external link's fapl or the native connector. So no second driver is registered. The callbacks go into
// the library's own copy of sec2's table, and pass on every call for a file that the connector did not open to write.
//
// HDF5 makes one call at a time into a library's drivers and connectors, so nothing here needs a lock.
#pragma once

#include <atomic>
#include <optional>
#include <unordered_map>

#include "connector/driver/driver_file.h"
#include "connector/host/api.h"

namespace h5jet::driver {

// Must never be destroyed.
class Sec2Overlay {
 public:
  explicit Sec2Overlay(const host::Api& h5) noexcept;

  // Whether `fapl` selects sec2, and that now has the overlay. May leave errors on the stack.
  bool install(hid_t fapl, hid_t sec2_driver) noexcept;
  // The library makes a new table whenever it restarts.
  void library_closing() noexcept { overlaid_driver_ = H5I_INVALID_HID; }

  // Between these, each file that sec2 opens for writing gets a DriverFile.
  void begin_open(bool fresh) noexcept { opening_fresh_ = fresh; }
  void end_open() noexcept { opening_fresh_.reset(); }

  [[nodiscard]] bool has_files() const noexcept { return !files_.empty(); }
  DriverFile* find(unsigned long file_number) noexcept;

 private:
  static Sec2Overlay& of(const H5FD_t* file) noexcept;
  DriverFile* find(const H5FD_t* file) noexcept;
  bool lay_over(const H5FD_class_t* registered) noexcept;

  static herr_t query(const H5FD_t* file, unsigned long* features) noexcept;
  static haddr_t alloc(H5FD_t* file, H5FD_mem_t type, hid_t transfer, hsize_t size) noexcept;
  static herr_t write(H5FD_t* file, H5FD_mem_t type, hid_t transfer, haddr_t address, size_t size,
                      const void* buffer) noexcept;
  static herr_t flush(H5FD_t* file, hid_t transfer, bool closing) noexcept;
  static herr_t truncate(H5FD_t* file, hid_t transfer, bool closing) noexcept;
  static herr_t close(H5FD_t* file) noexcept;

  const host::Api& h5_;
  Sec2Overlay* next_ = nullptr;  // of all libraries
  std::atomic<const H5FD_class_t*> table_{nullptr};
  H5FD_class_t sec2_{};  // as it was
  hid_t overlaid_driver_ = H5I_INVALID_HID;
  std::optional<bool> opening_fresh_;
  std::unordered_map<const H5FD_t*, DriverFile> files_;
};

}  // namespace h5jet::driver
