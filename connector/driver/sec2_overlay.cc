#include "connector/driver/sec2_overlay.h"

#include <dlfcn.h>

#include <new>

#include "connector/describe/file.h"
#include "connector/host/errors.h"

namespace h5jet::driver {
namespace {

constexpr unsigned kTableVersion = 1;  // in HDF5 1.14 and 2 alike

constinit std::atomic<Sec2Overlay*> overlays{nullptr};
constinit std::atomic<unsigned long> sec2_features{0};

// The overlay must see every allocation and write, and HDF5 keeps its copy of a table on the heap.
bool can_overlay(const H5FD_class_t* table) {
  Dl_info in_a_library;
  return table->version == kTableVersion && table->value == H5_VFD_SEC2 && table->alloc == nullptr &&
         table->free == nullptr && table->flush == nullptr && table->write_vector == nullptr &&
         table->write_selection == nullptr && dladdr(table, &in_a_library) == 0;
}

}  // namespace

Sec2Overlay::Sec2Overlay(const host::Api& h5) noexcept : h5_(h5), next_(overlays) {
  while (!overlays.compare_exchange_weak(next_, this)) {
  }
}

bool Sec2Overlay::install(hid_t fapl, hid_t sec2_driver) noexcept {
  const hid_t driver = h5_.H5Pget_driver(fapl);
  if (driver < 0 || driver != sec2_driver) return false;
  if (driver == overlaid_driver_) return true;
  H5FD_t* probe = h5_.H5FDopen("/dev/null", 0, fapl, HADDR_UNDEF);  // only H5FD_t::cls leads to the table
  if (probe == nullptr) return false;
  const H5FD_class_t* table = probe->cls;
  sec2_features = probe->feature_flags;
  h5_.H5FDclose(probe);
  if (table->alloc != alloc && !lay_over(table)) return false;
  overlaid_driver_ = driver;
  return true;
}

bool Sec2Overlay::lay_over(const H5FD_class_t* registered) noexcept {
  if (!can_overlay(registered)) return false;
  for (Sec2Overlay* other = overlays; other != nullptr; other = other->next_) {
    const H5FD_class_t* freed = registered;  // another library's, if it was at this address before
    other->table_.compare_exchange_strong(freed, nullptr);
  }
  table_ = registered;
  sec2_ = *registered;
  files_.clear();
  auto& table = const_cast<H5FD_class_t&>(*registered);
  table.query = query;
  table.alloc = alloc;
  table.write = write;
  table.flush = flush;
  table.truncate = truncate;
  table.close = close;
  return true;
}

Sec2Overlay& Sec2Overlay::of(const H5FD_t* file) noexcept {
  Sec2Overlay* overlay = overlays;
  while (overlay->table_ != file->cls) overlay = overlay->next_;
  return *overlay;
}

DriverFile* Sec2Overlay::find(const H5FD_t* file) noexcept {
  const auto found = files_.find(file);
  return found == files_.end() ? nullptr : &found->second;
}

DriverFile* Sec2Overlay::find(unsigned long file_number) noexcept {
  for (auto& [file, added] : files_) {
    if (added.number() == file_number) return &added;
  }
  return nullptr;
}

// H5FD_open calls this right after the driver's `open`, before it sets H5FD_t::fileno.
herr_t Sec2Overlay::query(const H5FD_t* file, unsigned long* features) noexcept {
  if (file == nullptr) {
    if (features != nullptr) *features = sec2_features;
    return 0;
  }
  Sec2Overlay& overlay = of(file);
  if (overlay.sec2_.query(file, features) < 0) return -1;
  const bool just_opened = file->fileno == 0;
  if (!overlay.opening_fresh_ || !just_opened || (file->access_flags & describe::kWritable) == 0) return 0;
  try {
    overlay.files_.try_emplace(file, const_cast<H5FD_t&>(*file), *overlay.opening_fresh_);
  } catch (const std::bad_alloc&) {
    return 0;
  }
  // The accumulator reads past the end of metadata, and could write those old bytes back over a reused hole.
  *features &= ~static_cast<unsigned long>(H5FD_FEAT_ACCUMULATE_METADATA);
  // The aggregator of small values takes in neighbouring holes with their deleted bytes. The class `small` packs
  // instead.
  if (!*overlay.opening_fresh_) *features &= ~static_cast<unsigned long>(H5FD_FEAT_AGGREGATE_SMALLDATA);
  return 0;
}

haddr_t Sec2Overlay::alloc(H5FD_t* file, H5FD_mem_t type, hid_t, hsize_t size) noexcept {
  DriverFile* added = of(file).find(file);
  return added != nullptr ? added->allocate(type, size) : allocate_at_end(*file, type, size);
}

herr_t Sec2Overlay::write(H5FD_t* file, H5FD_mem_t type, hid_t transfer, haddr_t address, size_t size,
                          const void* buffer) noexcept {
  Sec2Overlay& overlay = of(file);
  const herr_t status = overlay.sec2_.write(file, type, transfer, address, size, buffer);
  if (DriverFile* added = overlay.find(file)) added->wrote(type, address, status >= 0);
  return status;
}

herr_t Sec2Overlay::flush(H5FD_t* file, hid_t, bool closing) noexcept {
  DriverFile* added = of(file).find(file);
  if (added != nullptr && closing) added->flushed_for_close();
  return 0;
}

herr_t Sec2Overlay::truncate(H5FD_t* file, hid_t transfer, bool closing) noexcept {
  Sec2Overlay& overlay = of(file);
  DriverFile* added = overlay.find(file);
  if (added != nullptr && added->takes_over_truncate(closing)) return 0;
  const herr_t status = overlay.sec2_.truncate(file, transfer, closing);
  if (added != nullptr && status < 0) added->stop(SpaceCounter::stopped_error);
  return status;
}

herr_t Sec2Overlay::close(H5FD_t* file) noexcept {
  Sec2Overlay& overlay = of(file);
  DriverFile* added = overlay.find(file);
  const bool stored = added == nullptr || added->finish_close();
  overlay.files_.erase(file);
  const herr_t status = overlay.sec2_.close(file);
  if (stored) return status;
  host::ErrorClass().push(overlay.h5_, "fdatasync failed: the file system has lost some of the file's writes");
  return -1;
}

}  // namespace h5jet::driver
