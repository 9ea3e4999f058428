// What all HDF5 libraries of a process share: one cache with its budget, and the worker threads.
#pragma once

#include <cstdint>

#include "base/share.h"
#include "cache/cache.h"
#include "engine/exec/workers.h"

namespace h5jet::engine {

// How much work, in bytes decoded or encoded, is worth waking a thread for.
inline constexpr std::size_t kTaskBytes = 128 * kKiB;

class Runtime {
 public:
  // The calling thread counts as one of the share's threads, and as one of its requests in flight.
  explicit Runtime(const h5jet::Share& share)
      : cpu_workers_(share.threads), io_workers_(share.io_depth, Workers::Kind::kIo), cache_(share.budget) {}
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  // A request that was left behind still holds memory of the cache.
  ~Runtime() {
    io_workers_.stop();
    cpu_workers_.stop();
  }

  cache::Cache& cache() { return cache_; }
  Workers& cpu_workers() { return cpu_workers_; }
  // No thread of these starts until a ByteSource is slow.
  Workers& io_workers() { return io_workers_; }
  [[nodiscard]] unsigned io_depth() const { return io_workers_.threads(); }

  // Nothing ever grows.
  void shrink(const h5jet::Share& share) noexcept {
    cpu_workers_.shrink(share.threads);
    io_workers_.shrink(share.io_depth);
    cache_.shrink(share.budget);
  }

 private:
  Workers cpu_workers_;
  Workers io_workers_;
  cache::Cache cache_;  // after the workers, which its entries' pending loads use
};

// The one of this process. It is never destroyed, since HDF5 closes its files after static destructors have run.
// A forked child abandons its parent's, and gets an empty one.
Runtime& process_runtime();

// Gives a closed array's chunks back to the operating system in about ten seconds, unless it is opened again. A thread
// runs until then.
void release_when_idle(Runtime& runtime, std::uint64_t stable_id) noexcept;

}  // namespace h5jet::engine
