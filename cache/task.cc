#include "cache/task.h"

#include <chrono>
#include <thread>

#include "cache/fork_gate.h"

namespace h5jet::cache {

void Job::try_run() noexcept {
  const ForkGuard guard;  // so a child never finds a job running
  int expected = kQueued;
  if (!state_.compare_exchange_strong(expected, kRunning)) return;
  work_();
  state_.store(kDone);
  state_.notify_all();
}

void Job::cancel() noexcept {
  int expected = kQueued;
  if (!state_.compare_exchange_strong(expected, kDone)) wait();
}

void Job::wait() const noexcept {
  if (done() || spin_until([this] { return done(); })) return;
  state_.wait(kRunning);
}

bool spin_until(const std::function<bool()>& ready) noexcept {
  constexpr auto kPatience = std::chrono::microseconds(150);
  const auto start = std::chrono::steady_clock::now();
  while (!ready()) {
    if (std::chrono::steady_clock::now() - start > kPatience) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace h5jet::cache
