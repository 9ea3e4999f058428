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

// Starts those of `chunks` that are not in memory, as far as the quota for read-ahead allows.
void start_read_ahead(Cache& cache, Array& array, std::span<const ChunkId> chunks, float w0);

enum class Payoff : std::uint8_t {
  kUntried,  // nothing was started, as near the dataset's edge
  kGain,
  kLoss,  // more was started in vain than was used
};

// Afterwards no job reads the array's file.
Payoff stop_read_ahead(Cache& cache, Array& array) noexcept;

// Lets the guesses that no longer need the file outlast the array. The rest are left to `stop_read_ahead`.
void bequeath_read_ahead(Cache& cache, Array& array) noexcept;

}  // namespace h5jet::cache
