// The driver of one HDF5 library, as the connector sees it under `reclaim=on`.
//
// HDF5 tells a file driver only of space freed at the end of a file. So just before a file's last identifier closes,
// this flushes the file and hands HDF5's free lists to the driver. No member throws, prints or changes the error stack.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "connector/driver/sec2_overlay.h"
#include "connector/host/native.h"

namespace h5jet::driver {

// Must never be destroyed.
class Driver {
 public:
  explicit Driver(const host::Library& library) noexcept : library_(library), sec2_(library.h5) {}

  // Around the native connector's open or create.
  void before_open(unsigned flags, hid_t fapl) noexcept;
  void after_open() noexcept { sec2_.end_open(); }

  // Call at H5VL_NATIVE_FILE_POST_OPEN, since the check of holes needs the file to have an identifier.
  bool arm(void* file) noexcept;  // true if it now serves a file that existed before

  // Takes over the holes that HDF5 has made among a file's values. HDF5 would reuse them unseen by any driver: with
  // their deleted bytes, without merging them with older holes, and without cutting off one that only the ledger
  // follows. Call after a deletion, and before anything that may allocate values which the program does not write.
  //
  // Holes in metadata stay with HDF5. Until the next flush the file on disk may still need what they held.
  void adopt_holes() noexcept;  // in every file, since a path can lead to any
  void adopt_holes(void* dataset) noexcept;

  void after_swmr_start(void* file, bool succeeded) noexcept;

  // `whole` is false if an earlier H5Fclose failed and partly freed the file, which must then not be queried.
  void before_file_close(void* file, bool whole) noexcept;
  void before_object_close(void* object) noexcept;
  void library_closing() noexcept { sec2_.library_closing(); }

 private:
  // A file whose identifier is closed, and the objects that are known to keep it open.
  struct Lingering {
    unsigned long number = 0;
    std::unordered_set<void*> objects;
  };

  DriverFile* find(void* file);
  void adopt_holes(void* handle, unsigned long number);
  void learn_if_last(void* file, const void* closing);

  const host::Library& library_;
  Sec2Overlay sec2_;
  bool opening_with_cache_image_ = false;
  std::unordered_map<void*, Lingering> lingering_;
  std::unordered_map<void*, unsigned long> handles_;  // whose identifier is open, with the number of the file
};

}  // namespace h5jet::driver
