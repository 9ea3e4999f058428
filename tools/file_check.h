#pragma once

#include <string>

namespace h5jet::tools {

// Throws, with the cause, if the file is missing, empty, truncated, locked by a writer or not HDF5.
// HDF5's own messages for these name its internals rather than the cause.
void check_file(const std::string& path);

}  // namespace h5jet::tools
