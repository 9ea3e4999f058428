// Decodes chunks that a program is expected to read, while it computes.
#pragma once

#include <span>

#include "cache/array.h"

namespace h5jet::cache {

// How many chunks to stay ahead of a program whose reads touch `chunks_per_read`; 0 if it is not worth it.
std::size_t read_ahead_depth(Cache& cache, const Array& array, std::size_t chunks_per_read);

// Whether it is time to start more. Small chunks wait until enough are used to fill a task.
bool read_ahead_is_low(Cache& cache, Array& array, std::size_t depth);

// The most chunks among which it pays to guess where random reads will land; 0 if it never does.
std::size_t most_roamed_chunks(Cache& cache, const Array& array);

// Whether a chunk is in memory, if only to be checked against the file, or on its way there.
bool is_at_hand(Cache& cache, const Array& array, ChunkId chunk);

// Starts those of `chunks` that are not in memory, as far as `quota` allows.
void start_read_ahead(Cache& cache, Array& array, std::span<const ChunkId> chunks, Quota& quota, float w0);

enum class Payoff : std::uint8_t {
  kUntried,  // nothing was started, as near the dataset's edge
  kGain,
  kLoss,  // more was started in vain than was used
};

// Drops what was prefetched and not used. It does not wait for a file read that a worker has begun.
Payoff cancel_read_ahead(Cache& cache, Array& array) noexcept;

// The same, but afterwards no job reads the array's file.
void stop_read_ahead(Cache& cache, Array& array) noexcept;

}  // namespace h5jet::cache
