// What the driver asks of the native connector for an open file. A call that fails leaves its errors on the stack.
#pragma once

#include <optional>
#include <vector>

#include "base/space_stats.h"
#include "connector/host/native.h"
#include "freespace/range.h"

namespace h5jet::driver {

bool makes_cache_image(const host::Api& h5, hid_t fapl);

// The `skipped_` counter that says why the driver cannot serve this file safely, if it cannot.
std::optional<SpaceCounter> reason_to_skip(const host::NativeFile& file, bool cache_image);

// The holes in HDF5's own free lists, counted from the superblock: all, or with H5FD_MEM_DRAW those for values.
std::optional<std::vector<freespace::Range>> free_sections(const host::NativeFile& file, H5FD_mem_t type);

// The groups, datasets, types and attributes that have an identifier and hold this very open of the file.
std::vector<void*> objects_holding(const host::NativeFile& file);

// Whether an identifier refers to the same file through another open of it.
bool is_open_elsewhere(const host::NativeFile& file);

}  // namespace h5jet::driver
