// What is needed of HDF5's superblock to find a ledger and read headers without the library.
#pragma once

#include <optional>

#include "freespace/disk.h"
#include "freespace/range.h"

namespace h5jet::freespace {

// From the superblock to the end of allocation that it records. Empty unless it is of version 0 to 3.
std::optional<Range> read_allocated_range(const Disk& disk);

// Whether the superblock at `offset` says that the file's addresses and lengths take eight bytes.
bool has_eight_byte_fields(const Disk& disk, std::uint64_t offset);

}  // namespace h5jet::freespace
