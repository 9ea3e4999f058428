// How h5jet handles one dataset. There is a class for each layout, and open.cc chooses among them.
//
// A layout that is only read implements the first group of members. The others have defaults that suit a dataset of
// which h5jet holds no writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/stats.h"
#include "connector/host/native.h"

namespace h5jet::dataset {

class ArraySource;

enum class Direction : std::uint8_t { kRead, kWrite };

// One dataset's part of an H5Dread or H5Dwrite, as the program gave it.
struct Request {
  Direction direction = Direction::kRead;
  void* handle = nullptr;  // the native connector's object
  hid_t memory_type = H5I_INVALID_HID;
  hid_t memory_space = H5I_INVALID_HID;
  hid_t file_space = H5I_INVALID_HID;
  hid_t dxpl = H5I_INVALID_HID;
  void* buffer = nullptr;
};

// Hold one by a shared pointer across any I/O, since a file driver can call back into HDF5 and close the dataset.
class DatasetIo {
 public:
  DatasetIo() = default;
  DatasetIo(const DatasetIo&) = delete;
  DatasetIo& operator=(const DatasetIo&) = delete;
  virtual ~DatasetIo() = default;

  // Reading and writing.

  // Why `transfer` would leave the request to the native connector, as far as can be told without moving any data.
  virtual std::optional<Reason> refusal_of(const Request& request) = 0;
  // Does the request, or gives the reason why the native connector must. Part of it may be done by then.
  virtual std::optional<Reason> transfer(const Request& request) = 0;
  // The native connector is about to do the request, and must see every earlier write. Throws Error if it cannot.
  virtual void before_native_transfer(const Request& request, Reason reason) = 0;
  // The native connector may have changed the data, so nothing that is cached can be trusted.
  virtual void invalidate() noexcept = 0;

  // Whether HDF5 reaches other datasets through this one, with no callback.
  [[nodiscard]] virtual bool has_sources() const { return false; }
  // For one that has: HDF5 is about to use it as the source of another. Throws Error if that would miss its data.
  virtual void before_nested_transfer() {}

  // Null unless the engine can read its elements. Valid for as long as this object.
  virtual ArraySource* as_source() { return nullptr; }

  // Writes that are not stored yet.

  [[nodiscard]] virtual bool is_dirty() const { return false; }
  // Stores what it can.
  virtual void store() noexcept {}
  // Why something could not be stored, in words for the user.
  [[nodiscard]] virtual std::optional<std::string> failure() const { return std::nullopt; }
  [[nodiscard]] virtual bool has_failed() const { return false; }
  // Gives up what is not stored.
  virtual void discard() noexcept {}
  // These leave both sides of a fork as stock HDF5 would. Called only if it is dirty.
  virtual void before_fork() noexcept {}
  virtual void after_fork_in_child() noexcept {}

  // The dataset's life.

  virtual void before_resize(const hsize_t* /*extent*/) {}
  // `extent` is null if the resize failed. False if this object no longer describes the dataset.
  virtual bool after_resize(const hsize_t* /*extent*/) noexcept { return true; }
  virtual void after_direct_write(const host::DirectWrite& /*write*/) noexcept {}
  // Called before and after a call that may make HDF5 load the dataset again. False if a new object must describe it.
  virtual bool outlasts_reload() noexcept { return is_dirty(); }

  // A link is about to be deleted or moved, in any file. Called only while a virtual dataset may be open.
  virtual void before_link_change() noexcept {}
  // The same for a mount or an unmount, which changes what names mean in read-only files too.
  virtual void before_mount_change() noexcept {}

  // Its last handle is closing. True if this object is worth keeping for the next open.
  virtual bool closed() noexcept { return true; }
  // At the first use after such an open. False if this object no longer describes the dataset.
  virtual bool reopened() { return true; }
  // Whether it knows something about the open dataset that a new object could not find out.
  virtual bool is_irreplaceable() noexcept { return false; }
};

}  // namespace h5jet::dataset
