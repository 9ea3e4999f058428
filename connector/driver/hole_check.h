// A file that a crash once damaged can call live bytes free, and a ledger can be wrong.
#pragma once

#include <cstdint>
#include <span>

#include "connector/host/native.h"
#include "freespace/reclaimer.h"

namespace h5jet::driver {

// Compares sorted holes with the header of each linked object and the storage of each dataset. HDF5 does not tell
// where its heaps and B-trees are. The file is flushed, and `base` is the offset of its superblock. May leave errors on
// the stack.
freespace::Verdict check_holes(const host::NativeFile& file, const freespace::Disk& disk, std::uint64_t base,
                               std::span<const freespace::Range> holes) noexcept;

}  // namespace h5jet::driver
