#pragma once

#include <optional>

#include "base/stats.h"
#include "cache/array.h"
#include "cache/transfer.h"

namespace h5jet::cache {

// Serves a read from dirty chunks, clean entries and storage. After a refusal the program's buffer may hold part of
// the answer. A read never commits. A small piece of a chunk that is in memory allocates nothing and starts no task.
std::optional<Reason> read(Cache& cache, Array& array, const Reading& reading, float w0);

// The array's entry for a chunk, once any read-ahead into it has ended. It may be of an older epoch.
Pin find_loaded(Cache& cache, Array& array, ChunkId chunk, bool& busy);

}  // namespace h5jet::cache
