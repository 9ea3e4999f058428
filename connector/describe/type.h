// HDF5 datatypes to plain conversions.
#pragma once

#include <optional>

#include "connector/host/api.h"
#include "record/conversion.h"

namespace h5jet::describe {

// False if the type holds variable-length data or references at any depth.
bool is_fixed_size(const host::Api& h5, hid_t type);

// What H5Dread or H5Dwrite does to each element on its way from `source` to `target`, bit for bit, or empty if
// h5jet cannot show that. Both are valid types, and the caller has muted HDF5's error printing.
// A plan holds for any thread of which its suits_this_thread is true.
std::optional<record::Conversion> plan_conversion(const host::Api& h5, hid_t source, hid_t target);

}  // namespace h5jet::describe
