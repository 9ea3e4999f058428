// Runs jobs as TBB tasks on h5jet's own threads, which start on first use and start afresh in a forked child.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "cache/task.h"

namespace h5jet::cache {

enum class Urgency : std::uint8_t {
  kNow,    // a call is waiting for it
  kFetch,  // a prefetch's file read, which no calling thread helps with
  kLater,  // a prefetch's decoding, and write-behind
};

class Crew;

class Workers {
 public:
  // The calling thread counts as one of `threads`.
  explicit Workers(unsigned threads) : threads_(threads) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  [[nodiscard]] unsigned threads() const { return threads_.load(std::memory_order_relaxed); }
  void shrink(unsigned threads) noexcept;

  // The work is certain to have run only after `finish`.
  [[nodiscard]] Task start(Urgency urgency, std::function<void()> work);
  // Offers a job whose owner will `finish` or cancel it.
  void submit(Urgency urgency, std::shared_ptr<Job> job) noexcept;

  // Runs the task if no worker has begun it; else waits, and meanwhile runs other jobs at least as urgent as `help`.
  void finish(Task& task, Urgency help) noexcept;

  // Runs work(0) to work(parts - 1) on the threads that are free. A job may call this.
  void split(std::size_t parts, const std::function<void(std::size_t)>& work) noexcept;

 private:
  Crew& crew();

  std::atomic<unsigned> threads_;
  std::atomic<Crew*> crew_{nullptr};
};

}  // namespace h5jet::cache
