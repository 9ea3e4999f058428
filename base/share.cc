#include "base/share.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <exception>

#include "base/bytes.h"
#include "base/pool.h"
#include "base/settings.h"

namespace h5jet {
namespace {

constexpr std::size_t kLeastBudget = 16 * kMiB;

// In milliseconds. A worker may begin before the rest of its pool exists, so the first pauses are short.
constexpr std::int64_t kFirstPause = 4;
constexpr std::int64_t kLongestPause = 2000;
constexpr std::int64_t kNever = INT64_MAX;

constinit std::atomic<unsigned> divisor{1};
constinit unsigned parents_divisor = 1;
constinit std::atomic<std::int64_t> next_review{0};
constinit std::atomic<std::int64_t> pause{kFirstPause};

void restart_in_child() {
  parents_divisor = divisor;
  next_review = 0;
  pause = kFirstPause;
}

[[gnu::constructor]] void watch_for_fork() { pthread_atfork(nullptr, nullptr, restart_in_child); }

std::int64_t milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

unsigned count_workers() noexcept {
  const int earlier_error = errno;
  unsigned workers = 1;
  try {
    workers = settings().divides_budget || settings().divides_threads ? workers_in_pool("") : 0;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next review tries again
  }
  errno = earlier_error;
  return workers;
}

}  // namespace

Share current_share() {
  const Settings& whole = settings();
  const unsigned parts = divisor;
  return {.budget = whole.divides_budget ? std::max(whole.budget / parts, std::min(whole.budget, kLeastBudget))
                                         : whole.budget,
          .threads = whole.divides_threads ? std::max(whole.threads / parts, 1U) : whole.threads};
}

bool review_share() noexcept {
  std::int64_t due = next_review.load(std::memory_order_relaxed);
  // Only one thread at a time gets past this.
  if (due == kNever || milliseconds() < due || !next_review.compare_exchange_strong(due, kNever)) return false;
  const unsigned workers = count_workers();
  if (workers == 0) return false;
  const bool shrinks = parents_divisor * workers > divisor;
  if (shrinks) divisor = parents_divisor * workers;
  next_review = milliseconds() + pause.exchange(std::min(2 * pause, kLongestPause));
  return shrinks;
}

}  // namespace h5jet
