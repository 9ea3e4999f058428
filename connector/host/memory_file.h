#pragma once

#include <string_view>

#include "connector/host/native.h"

namespace h5jet::host {

// A new, empty file that exists only in memory. `beside` is any open file, from which to learn the class of access
// lists.
hid_t create_memory_file(const NativeFile& beside);

bool names_memory_file(std::string_view name) noexcept;

}  // namespace h5jet::host
