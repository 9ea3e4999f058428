// Work that a worker may run, or that its owner runs itself on finding that none has.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "base/thread_rules.h"

namespace h5jet::engine {

// Marks work that any thread could do, and adds its time to the statistics. Scopes nest.
class TaskScope {
 public:
  TaskScope() noexcept;
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope();

 private:
  ThreadRules::TaskScope rules_;
  std::chrono::steady_clock::time_point start_;
};

class Job {
 public:
  // `work` never throws, calls HDF5 or reserves memory.
  explicit Job(std::function<void()> work) : work_(std::move(work)) {}

  // Runs the work, unless another thread has begun it or it was cancelled.
  void try_run() noexcept;
  // True if the work had not begun, and now never will.
  bool try_cancel() noexcept;
  // Afterwards the work is not running and never will.
  void cancel() noexcept;
  // Only for work that has begun.
  void wait() const noexcept;
  [[nodiscard]] bool done() const noexcept { return state_.load(std::memory_order_acquire) == kDone; }

 private:
  enum : std::uint8_t { kQueued, kRunning, kDone };

  std::function<void()> work_;
  std::atomic<int> state_{kQueued};
};

// The owner's handle. Destroying it cancels the job, so declare it after everything that the job uses.
class Task {
 public:
  Task() = default;
  explicit Task(std::shared_ptr<Job> job) : job_(std::move(job)) {}
  Task(Task&&) noexcept = default;
  Task& operator=(Task&& other) noexcept {
    cancel();
    job_ = std::move(other.job_);
    return *this;
  }
  ~Task() { cancel(); }

  // Leaves the handle as it is, since one thread may evict a chunk from a job that another is waiting for.
  void cancel() const noexcept {
    if (job_) job_->cancel();
  }
  [[nodiscard]] Job* job() const { return job_.get(); }

 private:
  std::shared_ptr<Job> job_;
};

// Polls `ready` for about as long as it takes to wake a sleeping thread. False if it stayed false.
bool spin_until(const std::function<bool()>& ready) noexcept;

}  // namespace h5jet::engine
