#pragma once

#include "connector/host/api.h"

namespace h5jet::vol {

// h5jet's connector class for the HDF5 library whose code is at `address`. A library that cannot use h5jet gets a
// class that does nothing, and that it passes over in its search for filters.
const H5VL_class_t* class_for_library_at(const void* address) noexcept;

}  // namespace h5jet::vol
