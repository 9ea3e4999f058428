// What all HDF5 libraries of a process share: one cache with its budget, and the worker threads.
#pragma once

#include <cstdint>

#include "cache/cache.h"
#include "engine/exec/workers.h"

namespace h5jet::engine {

// How much work, in bytes decoded or encoded, is worth waking a thread for.
inline constexpr std::size_t kTaskBytes = 128 * kKiB;

class Runtime {
 public:
  // The calling thread counts as one of `threads`.
  Runtime(std::size_t budget, unsigned threads) : cpu_workers_(threads), cache_(budget) {}

  cache::Cache& cache() { return cache_; }
  Workers& cpu_workers() { return cpu_workers_; }
  // No thread of these starts until a ByteSource asks for more than one read in flight.
  Workers& io_workers() { return io_workers_; }

  // Neither ever grows.
  void shrink(std::size_t budget, unsigned threads) noexcept {
    cpu_workers_.shrink(threads);
    cache_.shrink(budget);
  }

 private:
  static constexpr unsigned kMostIoThreads = 256;

  Workers cpu_workers_;
  Workers io_workers_{kMostIoThreads, Workers::Kind::kIo};
  cache::Cache cache_;  // after the workers, which its entries' pending loads use
};

// The one of this process. It is never destroyed, since HDF5 closes its files after static destructors have run.
// A forked child abandons its parent's, and gets an empty one.
Runtime& process_runtime();

// Gives a closed array's chunks back to the operating system in about ten seconds, unless it is opened again. A thread
// runs until then.
void release_when_idle(Runtime& runtime, std::uint64_t stable_id) noexcept;

}  // namespace h5jet::engine
