#pragma once

#include "connector/host/native.h"

namespace h5jet::host {

// A new, empty file that exists only in memory. `beside` is any open file, from which to learn the class of access
// lists.
hid_t create_memory_file(const NativeFile& beside);

}  // namespace h5jet::host
