// A read goes down once and comes back once, in five stages:
//
// 1. Locate (read.cc) finds each piece's chunk: dirty, cached, stored or not allocated.
// 2. Fetch (fetch.cc) reads stored bytes from the array's ByteSource.
// 3. Decode (decode.cc) undoes the filters.
// 4. Scatter (planned_scatter.cc) copies and converts into the program's buffer.
// 5. Finish (load_queue.cc) waits for the jobs, and unpins their entries.
//
// The calling thread does the first and the last. A LoadJob (load_job.cc) takes a few chunks through the other three,
// on any thread.
#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "base/stats.h"
#include "engine/array.h"
#include "engine/runtime.h"
#include "engine/transfer.h"

namespace h5jet::engine {

// What a read has told about an array's chunks, for prefetching.
struct ReadTally {
  std::size_t prefetched = 0;                   // were found prefetched
  std::size_t first_used = 0;                   // were not in memory, or only through a prefetch
  std::size_t whole = 0;                        // of those, were read in full
  std::chrono::steady_clock::time_point start;  // unset for a read of one piece
};

// One array's part of a read.
struct ReadPart {
  Array& array;
  const Scatter& scatter;
  float w0 = 0;
  ReadTally tally;  // filled in by the read
};

// Serves all parts in one parallel pass, so no two may write to the same memory. After a refusal the program's buffer
// may hold some of the answer. A read never commits. One small piece of a chunk in memory allocates nothing and starts
// no task.
std::optional<Reason> read(Runtime& runtime, std::span<ReadPart> parts);

}  // namespace h5jet::engine
