// HDF5's C API for a program that runs on whichever libhdf5 is preloaded, and stops at the first surprise.
#pragma once

#include <hdf5.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// The headers may be those of another version than the library.
#undef H5CHECK
#define H5CHECK

#define REQUIRE(condition) ::writer::require(condition, #condition)
#define MUST(call) ::writer::must(call, #call)

namespace writer {

using Shape = std::vector<hsize_t>;
using Bytes = std::vector<unsigned char>;

inline void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

template <typename Status>
Status must(Status status, const char* call) {
  require(status >= 0, call);
  return status;
}

// An id that is closed on destruction.
class Id {
 public:
  explicit Id(hid_t id) : id_(must(id, "no id")) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

inline Id simple_space(const Shape& extent, const hsize_t* limit = nullptr) {
  return Id(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), limit));
}

inline Shape extent_of(hid_t dataset) {
  const Id space(H5Dget_space(dataset));
  Shape extent(MUST(H5Sget_simple_extent_ndims(space)));
  MUST(H5Sget_simple_extent_dims(space, extent.data(), nullptr));
  return extent;
}

// A creation list without time stamps, which would make every file differ.
inline Id timeless_list(hid_t list_class) {
  Id list(H5Pcreate(list_class));
  MUST(H5Pset_obj_track_times(list, false));
  return list;
}

}  // namespace writer
