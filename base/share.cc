#include "base/share.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <ctime>
#include <exception>

#include "base/bytes.h"
#include "base/lower.h"
#include "base/pool.h"
#include "base/rlimits.h"
#include "base/settings.h"

namespace h5jet {
namespace {

constexpr std::size_t kLeastBudgetInPool = 16 * kMiB;

// Exponential back-off between counts of the process pool, in milliseconds. It starts short because a worker may start
// before its siblings.
constexpr std::int64_t kFirstPause = 4;
constexpr std::int64_t kLongestPause = 2000;
constexpr std::int64_t kNever = INT64_MAX;

// Bounds on the automatic values. A forked child starts from its parent's.
constinit std::atomic<std::size_t> most_budget{SIZE_MAX};
constinit std::atomic<unsigned> most_threads{UINT_MAX};
constinit std::atomic<unsigned> most_io_depth{UINT_MAX};

// Also a lock: the thread that swaps in kNever owns the variables below until it stores the next time.
constinit std::atomic<std::int64_t> next_review{0};

constinit MemoryRlimits seen_rlimits;
constinit unsigned divisor = 1;  // the workers of this pool, times those of the pools around it
constinit unsigned parents_divisor = 1;
constinit std::int64_t next_pool_count = 0;
constinit std::int64_t pool_pause = kFirstPause;

void restart_in_child() {
  parents_divisor = divisor;
  next_pool_count = 0;
  pool_pause = kFirstPause;
  next_review = 0;
}

[[gnu::constructor]] void watch_for_fork() { pthread_atfork(nullptr, nullptr, restart_in_child); }

std::int64_t milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

// Measure free memory only when a limit changes. Measuring again would count h5jet's own allocations against it.
void review_rlimits() {
  const MemoryRlimits limits = current_rlimits();
  if (limits == seen_rlimits) return;
  const Share share = share_within(limits, thread_stack_bytes(), "/");
  lower_to(most_budget, share.budget);
  lower_to(most_threads, share.threads);
  lower_to(most_io_depth, share.threads);  // each request in flight takes a thread
  seen_rlimits = limits;
}

void review_pool(const Settings& whole, std::int64_t now) {
  if (now < next_pool_count) return;
  next_pool_count = now + pool_pause;
  pool_pause = std::min(2 * pool_pause, kLongestPause);
  const std::optional<Pool> pool = find_pool(ProcessTree("/"));
  if (!pool) {
    next_pool_count = kNever;
    return;
  }
  divisor = std::max(divisor, parents_divisor * static_cast<unsigned>(pool->workers.size()));
  lower_to(most_budget, std::max(whole.budget / divisor, kLeastBudgetInPool));
  lower_to(most_io_depth, share_of_io_depth(whole.io_depth, divisor));
  if (whole.automatic_threads) lower_to(most_threads, threads_of_worker(current_environment(), whole, *pool, divisor));
}

}  // namespace

Share current_share() {
  const Settings& whole = settings();
  return {.budget = whole.automatic_budget ? std::min(whole.budget, most_budget.load()) : whole.budget,
          .threads = whole.automatic_threads ? std::min(whole.threads, most_threads.load()) : whole.threads,
          .io_depth = whole.automatic_io_depth ? std::min(whole.io_depth, most_io_depth.load()) : whole.io_depth};
}

bool review_share() noexcept {
  const std::int64_t now = milliseconds();
  std::int64_t due = next_review.load(std::memory_order_relaxed);
  if (now < due || !next_review.compare_exchange_strong(due, kNever)) return false;

  const int earlier_error = errno;
  bool shrunk = false;
  try {
    const Settings& whole = settings();
    if (!whole.automatic_budget && !whole.automatic_threads && !whole.automatic_io_depth)
      return false;  // next_review stays kNever
    const Share before = current_share();
    const auto note_change = [&] {
      const Share after = current_share();
      shrunk = after.budget < before.budget || after.threads < before.threads || after.io_depth < before.io_depth;
    };
    review_rlimits();
    note_change();  // now, since counting the pool can run out of memory under a tight limit
    if (whole.automatic_processes) review_pool(whole, now);
    note_change();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next review tries again
  }
  errno = earlier_error;
  next_review = now + 1;
  return shrunk;
}

void review_share_soon() noexcept {
  std::int64_t due = next_review.load(std::memory_order_relaxed);
  if (due != kNever) next_review.compare_exchange_strong(due, 0);
}

}  // namespace h5jet
