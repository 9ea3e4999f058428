// Finds the source files of a virtual dataset.
#pragma once

#include "tools/paths.h"

namespace h5jet::tools {

// Searches in HDF5's order for the file that a mapping in `virtual_file` calls `name`. Empty if there is none.
fs::path find_source_file(const fs::path& virtual_file, const fs::path& name);

}  // namespace h5jet::tools
