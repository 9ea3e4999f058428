// The little of HDF5's file format that is needed to find a ledger without the library.
#pragma once

#include <optional>

#include "freespace/disk.h"
#include "freespace/range.h"

namespace h5jet::freespace {

// From the superblock to the end of allocation that it records. Empty unless it is of version 0 to 3.
std::optional<Range> read_allocated_range(const Disk& disk);

}  // namespace h5jet::freespace
