// Finds HDF5 libraries and their filter plugins on disk, and loads none of them.
#pragma once

#include <cstdint>
#include <string>

#include "tools/paths.h"

namespace h5jet::tools {

// The HDF5 libraries of the current environment, the likeliest to be the user's first.
Paths hdf5_libraries();

// A target is a path, or the name of a program on the PATH. A script stands for its interpreter.
enum class TargetKind : std::uint8_t { kFolder, kPython, kR, kHdf5, kCompiled };

// Both throw if the target is of none of these kinds.
TargetKind kind_of_target(const std::string& target);
Paths hdf5_libraries_of(const std::string& target);

// The folders in which a program's HDF5 would look for filters if HDF5_PLUGIN_PATH were unset, as far as they exist.
// With no program, those of the current environment.
Paths default_filter_folders(const std::string& program);

// The folders of filters that a library's programs may use: its default ones, and that of the hdf5plugin package.
Paths filter_folders_near(const std::string& library);

}  // namespace h5jet::tools
