// The H5S and H5T queries that every read and write makes.
//
// Each public function takes HDF5's lock again and allocates a context, and seven of them cost more than HDF5's own
// read of a cached element. Where the library has `Api::inner`, these call the private functions behind them.
// Those take no lock, so use them only in a callback.
#pragma once

#include "connector/host/api.h"

namespace h5jet::host {

class Dataspace {
 public:
  Dataspace(const Api& h5, hid_t id)
      : h5_(h5),
        id_(id),
        object_(h5.inner ? h5.inner->object(id, H5I_DATASPACE) : nullptr),
        exists_(h5.inner ? object_ != nullptr : h5.H5Iget_type(id) == H5I_DATASPACE) {}

  explicit operator bool() const { return exists_; }
  [[nodiscard]] hid_t id() const { return id_; }

  // Gives the rank.
  int extent(hsize_t* sizes) const {
    return object_ != nullptr ? h5_.inner->extent(object_, sizes, nullptr)
                              : h5_.H5Sget_simple_extent_dims(id_, sizes, nullptr);
  }
  [[nodiscard]] hssize_t selected_elements() const {
    return object_ != nullptr ? h5_.inner->selected_elements(object_) : h5_.H5Sget_select_npoints(id_);
  }
  [[nodiscard]] H5S_sel_type selection_kind() const {
    return object_ != nullptr ? h5_.inner->selection_kind(object_) : h5_.H5Sget_select_type(id_);
  }
  // False if the selection, with its offset, leaves the extent.
  bool bounds(hsize_t* first, hsize_t* last) const {
    if (object_ == nullptr) return h5_.H5Sselect_valid(id_) > 0 && h5_.H5Sget_select_bounds(id_, first, last) >= 0;
    return h5_.inner->selection_valid(object_) > 0 && h5_.inner->bounds(object_, first, last) >= 0;
  }

 private:
  const Api& h5_;
  hid_t id_;
  const void* object_;
  bool exists_;
};

// `known` is a type. `other` may be any identifier.
inline bool is_same_type(const Api& h5, hid_t known, hid_t other) {
  if (!h5.inner) return h5.H5Iget_type(other) == H5I_DATATYPE && h5.H5Tequal(other, known) > 0;
  const void* first = h5.inner->object(other, H5I_DATATYPE);
  const void* second = h5.inner->object(known, H5I_DATATYPE);
  return first != nullptr && second != nullptr && h5.inner->compare_types(first, second, false) == 0;
}

}  // namespace h5jet::host
