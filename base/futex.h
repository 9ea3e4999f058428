// Waiting for an atomic word with a time limit, which std::atomic lacks. A waiter leaves no state behind in a forked
// child, as one on a condition variable would.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>

namespace h5jet {

// Returns at once unless `word` holds `value`, and may return early.
inline void futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t value, std::chrono::nanoseconds limit) {
  const timespec time{.tv_sec = limit.count() / std::nano::den, .tv_nsec = limit.count() % std::nano::den};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &time, nullptr, 0);
}

inline void futex_wake(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace h5jet
