#pragma once

#include <string_view>

#include "connector/host/native.h"

namespace h5jet::host {

// A new, empty file that exists only in memory.
hid_t create_memory_file(const Library& library);

bool names_memory_file(std::string_view name) noexcept;

}  // namespace h5jet::host
