#include "engine/exec/task.h"

#include <chrono>
#include <thread>

#include "base/fork_gate.h"
#include "base/stats.h"

namespace h5jet::engine {

namespace {

thread_local unsigned clock_depth = 0;

}  // namespace

TaskScope::TaskScope() noexcept {
  if (clock_depth++ == 0) start_ = std::chrono::steady_clock::now();
}

TaskScope::~TaskScope() {
  if (--clock_depth > 0) return;
  const auto spent = std::chrono::round<std::chrono::microseconds>(std::chrono::steady_clock::now() - start_);
  count(Counter::task_microseconds, spent.count());
}

void Job::try_run() noexcept {
  const ForkGuard guard;  // so a child finds a job running only if it waits for storage
  int expected = kQueued;
  if (!state_.compare_exchange_strong(expected, kRunning)) return;
  {
    const TaskScope scope;
    work_();
  }
  state_.store(kDone);
  state_.notify_all();
}

bool Job::try_cancel() noexcept {
  int expected = kQueued;
  return state_.compare_exchange_strong(expected, kDone);
}

void Job::cancel() noexcept {
  if (!try_cancel()) wait();
}

void Job::wait() const noexcept {
  if (done() || spin_until([this] { return done(); })) return;
  state_.wait(kRunning);
}

bool spin_until(const std::function<bool()>& ready) noexcept {
  constexpr auto kLongestSpin = std::chrono::microseconds(150);
  const auto start = std::chrono::steady_clock::now();
  while (!ready()) {
    if (std::chrono::steady_clock::now() - start > kLongestSpin) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace h5jet::engine
