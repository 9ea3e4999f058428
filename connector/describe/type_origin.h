// Who supplied a conversion function.
#pragma once

#include <cstdint>

#include "connector/host/api.h"

namespace h5jet::describe {

enum class Origin : std::uint8_t { kHdf5, kH5py, kProgram };

// kProgram for every function if HDF5 is linked into the program itself, where the two cannot be told apart.
Origin origin_of(const host::Api& h5, H5T_conv_t function);

}  // namespace h5jet::describe
