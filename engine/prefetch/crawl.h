// Reads HDF5's metadata ahead of HDF5 on the I/O workers, only so that the kernel's page cache has it.
//
// Each block that arrives names the next ones, so a tree takes one round trip for each level. Nobody waits for a crawl:
// its jobs own it, and it ends when it runs out of blocks or of allowance. Errors are dropped.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "base/mutex.h"
#include "engine/runtime.h"
#include "engine/storage/byte_source.h"
#include "metadata/object_header.h"

namespace h5jet::engine {

class Crawl : public std::enable_shared_from_this<Crawl> {
  struct Private {};

 public:
  static constexpr std::uint64_t kPageSize = 4 * kKiB;  // the least that a read takes from the allowance

  // The blocks that one object header leads to.
  class Walk {
   public:
    Walk(std::uint64_t serial, std::uint64_t most_bytes) : serial_(serial), most_bytes_(most_bytes) {}

    [[nodiscard]] std::uint64_t charged_bytes() const { return charged_bytes_; }
    // No further read of it begins.
    void cancel() noexcept { cancelled_ = true; }

   private:
    friend class Crawl;

    const std::uint64_t serial_;
    const std::uint64_t most_bytes_;
    std::atomic<std::uint64_t> charged_bytes_{0};
    std::atomic<bool> cancelled_{false};
  };
  using WalkPtr = std::shared_ptr<Walk>;

  struct Limits {
    std::uint64_t allowance = 0;   // how many bytes it may read
    std::size_t reads = SIZE_MAX;  // at once; the setting `io_depth` and the budget may allow fewer
    Priority priority = Priority::kFetch;
  };

  // For a calling thread. Null if the budget has no room.
  static std::shared_ptr<Crawl> make(Runtime& runtime, std::shared_ptr<ByteSource> source,
                                     const metadata::Format& format, Limits limits);
  Crawl(Private /*key*/, Workers& workers, std::shared_ptr<ByteSource> source, const metadata::Format& format,
        const Limits& limits, std::array<cache::Reservation, 2> memory);

  // Earlier walks go first.
  WalkPtr walk(std::uint64_t header_address, metadata::GoalPtr goal, std::uint64_t most_bytes = UINT64_MAX);
  // Adds to the allowance, and resumes.
  void allow(std::uint64_t bytes) noexcept;
  // No further read begins.
  void stop() noexcept;

 private:
  struct Read {
    metadata::Block block;
    WalkPtr walk;
    int depth = 0;
  };
  // By walk, then deepest first, then in the order found. That is about HDF5's own order, and keeps the queue short.
  using Rank = std::tuple<std::uint64_t, int, std::uint64_t>;

  void enqueue(metadata::Children& children, const WalkPtr& walk, int depth) REQUIRES(mutex_);
  std::optional<Read> take_next() REQUIRES(mutex_);
  void start_reads() noexcept;
  void run(const Read& read) noexcept;

  Workers& workers_;
  const std::shared_ptr<ByteSource> source_;
  const metadata::Format format_;
  const std::size_t most_reads_;
  const Priority priority_;
  const std::array<cache::Reservation, 2> memory_;  // from the budget, and from its quota for prefetching
  const std::uint32_t generation_ = fork_generation();

  Mutex mutex_;  // nothing is locked or waited for under it
  std::map<Rank, Read> queue_ GUARDED_BY(mutex_);
  // Hashes of recent blocks, which cut cycles short. The allowance ends any cycle that escapes them.
  std::array<std::uint64_t, 1024> seen_ GUARDED_BY(mutex_){};
  std::uint64_t allowance_ GUARDED_BY(mutex_);
  std::uint64_t next_serial_ GUARDED_BY(mutex_) = 1;
  std::size_t reads_ GUARDED_BY(mutex_) = 0;
  bool stopped_ GUARDED_BY(mutex_) = false;
};

}  // namespace h5jet::engine
