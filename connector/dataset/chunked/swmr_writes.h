// Which of a SWMR writer's datasets may have their chunks wait for a flush.
#pragma once

#include <optional>

#include "connector/dataset/chunked/native_chunks.h"

namespace h5jet::dataset {

// Refuses those of which a reader could see a write on stock HDF5 with no flush. The caller has muted HDF5's error
// printing.
std::optional<Reason> refuse_swmr_writes(const NativeChunks& chunks);

}  // namespace h5jet::dataset
