#pragma once

#include <optional>

#include "base/stats.h"
#include "engine/transfer.h"
#include "engine/write/write_behind.h"

namespace h5jet::engine {

// Gathers a write into dirty chunks, loading those that it does not cover. After a refusal some of them may hold part
// of it, so the caller commits them and has HDF5 do the whole write again.
std::optional<Reason> write(WriteBehind& write_behind, Array& array, const Transfer& gather, float w0);

}  // namespace h5jet::engine
