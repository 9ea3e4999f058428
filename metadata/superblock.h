// Finds a file's Format.
#pragma once

#include <optional>

#include "metadata/block.h"

namespace h5jet::metadata {

// Looks where HDF5 has looked to open the file. `read(offset, bytes)` is false unless it has filled `bytes`.
std::optional<Format> find_format(const std::function<bool(std::uint64_t, Bytes)>& read);

}  // namespace h5jet::metadata
