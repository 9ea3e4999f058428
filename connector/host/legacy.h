// HDF5 1.12 has another connector interface, and would not start at all if it could not load the one that is named.
#pragma once

#include "connector/host/api.h"

namespace h5jet::host {

// The library's own native class under another name, if the library is 1.12; else null.
const H5VL_class_t* legacy_class(void* handle, const char* name);

}  // namespace h5jet::host
