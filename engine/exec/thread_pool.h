// Threads that start when there is work for them, and the TBB arena that they share.
//
// TBB's own threads do not survive fork, so every slot of the arena is reserved and these threads join it. They are
// inside TBB only while they hold a ForkGuard, or read for a call that waits. Each TBB task runs the most urgent job
// that is waiting.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <thread>
#include <vector>

#include "base/affinity.h"
#include "base/mutex.h"
#include "engine/exec/workers.h"

namespace h5jet::engine {

class ThreadPool {
 public:
  ThreadPool(unsigned size, Workers::Kind kind) : uses_arena_(kind == Workers::Kind::kCpu), slots_(size), size_(size) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] bool inherited() const { return generation_ != fork_generation(); }

  void submit(Priority priority, std::shared_ptr<Job> job);

  // Threads beyond this number finish their jobs and take no more.
  void shrink(unsigned size) noexcept;

  // Runs a job for a thread that is waiting for another. False if none at least this urgent was there for it.
  bool help(Priority priority) noexcept;

 private:
  struct Arena;

  [[nodiscard]] bool needs_thread() const REQUIRES(mutex_);
  void spawn(const CpuSet& cpus) REQUIRES(mutex_);
  void spawn_if_needed();
  void start_arena() noexcept;
  // Runs the first job of the first of these queues that has one. False if all are empty.
  bool run_from(std::initializer_list<Priority> queues) noexcept;
  bool run_next() noexcept { return run_from({Priority::kNow, Priority::kFetch, Priority::kLater}); }
  void run_next_in_arena() noexcept;
  void work(unsigned index) noexcept;

  const bool uses_arena_;
  const unsigned slots_;
  std::atomic<unsigned> size_;
  const std::uint32_t generation_ = fork_generation();
  std::atomic<int> submissions_{0};  // idle threads wait for this to change
  std::atomic<unsigned> idle_{0};
  std::atomic<Priority> latest_priority_{Priority::kLater};
  std::atomic<bool> stopping_{false};

  Mutex mutex_;                                                                // nothing is locked under it
  std::array<std::deque<std::shared_ptr<Job>>, 3> queues_ GUARDED_BY(mutex_);  // by priority
  std::vector<std::thread> threads_ GUARDED_BY(mutex_);
  std::shared_ptr<Arena> arena_;  // the first thread sets this, if it can, before `started_`
  std::atomic<bool> started_{false};
};

}  // namespace h5jet::engine
