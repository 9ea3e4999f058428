#include "base/fork_gate.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "base/thread_rules.h"

namespace h5jet {
namespace {

constexpr std::uint32_t kClosed = 1U << 31U;

std::atomic<std::uint32_t> gate{0};  // kClosed, and the number of threads inside
std::atomic<std::uint32_t> generation{0};
std::chrono::nanoseconds gate_closed_at{};
std::chrono::nanoseconds forked_at{};
thread_local unsigned guard_depth = 0;
thread_local bool has_closed_gate = false;

// The gate is closed rarely and briefly, and polling leaves no waiter's state behind for a child to trip over.
void pause() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

void enter_gate() {
  while ((gate.fetch_add(1, std::memory_order_acquire) & kClosed) != 0) {
    gate.fetch_sub(1);
    while ((gate.load() & kClosed) != 0) pause();
  }
}

// The closing thread counts as inside, so that other fork handlers may call HDF5.
void close_gate() {
  if (guard_depth++ > 0) gate.fetch_sub(1);
  while ((gate.fetch_or(kClosed) & kClosed) != 0) pause();
  while (gate.load() != kClosed) pause();
  has_closed_gate = true;
  gate_closed_at = std::chrono::system_clock::now().time_since_epoch();
}

void open_gate() {
  has_closed_gate = false;
  if (--guard_depth > 0) gate.fetch_add(1);
  gate.fetch_and(~kClosed);
}

void open_gate_in_child() {
  has_closed_gate = false;
  generation.fetch_add(1);
  forked_at = gate_closed_at;
  gate.store(--guard_depth > 0 ? 1 : 0);
}

// At load, because a handler that is registered during a fork would miss it.
__attribute__((constructor)) void watch_forks() { pthread_atfork(close_gate, open_gate, open_gate_in_child); }

}  // namespace

ForkGuard::ForkGuard() noexcept {
  ThreadRules::note_locked();
  if (guard_depth++ == 0) enter_gate();
}

// The ticket keeps fork waiting, so this thread may enter even though the gate is closed.
ForkGuard::ForkGuard(Ticket /*ticket*/) noexcept {
  ThreadRules::note_locked();
  if (guard_depth++ == 0) gate.fetch_add(1);
}

ForkGuard::Ticket::Ticket() noexcept { gate.fetch_add(1); }

ForkGuard::Ticket::~Ticket() {
  if (valid_) gate.fetch_sub(1, std::memory_order_release);
}

ForkGuard::~ForkGuard() {
  ThreadRules::note_unlocked();
  if (--guard_depth == 0) gate.fetch_sub(1, std::memory_order_release);
}

ForkGuard::Pause::Pause() noexcept : depth_(has_closed_gate ? 0 : std::exchange(guard_depth, 0)) {
  if (depth_ > 0) gate.fetch_sub(1, std::memory_order_release);
}

ForkGuard::Pause::~Pause() {
  if (depth_ == 0) return;
  enter_gate();
  guard_depth = depth_;
}

void run_alone(const std::function<void()>& action) {
  close_gate();
  action();
  open_gate();
}

std::chrono::nanoseconds last_fork_time() noexcept { return forked_at; }

std::uint32_t fork_generation() noexcept { return generation.load(std::memory_order_relaxed); }

}  // namespace h5jet
