// Runs jobs on h5jet's own threads, which start on first use and start afresh in a forked child.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "engine/exec/task.h"

namespace h5jet::engine {

enum class Priority : std::uint8_t {
  kNow,    // a call is waiting for it
  kFetch,  // a prefetch's file read, which no calling thread helps with
  kLater,  // a prefetch's decoding, and write-behind
};

class ThreadPool;

class Workers {
 public:
  enum class Kind : std::uint8_t {
    kCpu,  // jobs compute, and run as TBB tasks
    kIo,   // jobs wait for storage, so there may be far more threads than cores
  };

  // The calling thread counts as one of `threads`.
  explicit Workers(unsigned threads, Kind kind = Kind::kCpu) : kind_(kind), threads_(threads) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  [[nodiscard]] unsigned threads() const { return threads_.load(std::memory_order_relaxed); }
  void shrink(unsigned threads) noexcept;
  // Ends the threads for good.
  void stop() noexcept;

  // The work is certain to have run only after `finish`.
  [[nodiscard]] Task start(Priority priority, std::function<void()> work);
  // Queues a job whose owner will `finish` or cancel it.
  void submit(Priority priority, std::shared_ptr<Job> job) noexcept;

  // Runs the task if no worker has begun it; else waits, and meanwhile runs other jobs at least as urgent as `help`.
  void finish(Task& task, Priority help) noexcept;

  // Runs one waiting job that is at least this urgent. False if there was none.
  bool help(Priority priority) noexcept;

  // Runs work(0) to work(parts - 1) on the threads that are free. A job may call this.
  void split(std::size_t parts, const std::function<void(std::size_t)>& work) noexcept;

 private:
  ThreadPool& pool();

  const Kind kind_;
  std::atomic<unsigned> threads_;
  std::atomic<ThreadPool*> pool_{nullptr};
};

}  // namespace h5jet::engine
