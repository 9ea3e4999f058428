#include "engine/runtime.h"

#include <pthread.h>

#include <atomic>
#include <thread>

#include "base/fork_gate.h"
#include "base/once.h"
#include "base/share.h"
#include "engine/exec/signals_blocked.h"

namespace h5jet::engine {
namespace {

constexpr auto kIdleTime = std::chrono::seconds(10);
constexpr auto kShortestSleep = std::chrono::seconds(1);
constexpr std::size_t kWorthReleasing = 4 * kMiB;

constinit std::atomic<Runtime*> instance{nullptr};
constinit std::atomic<std::uint64_t> closes{0};  // since the releasing thread began; 0 if there is none

void abandon_in_child() {
  closes = 0;
  if (Runtime* inherited = instance.exchange(nullptr)) inherited->cache().abandon();
}

[[gnu::constructor]] void abandon_at_fork() { pthread_atfork(nullptr, nullptr, abandon_in_child); }

void release_until_done(cache::Cache& cache, ForkGuard::Ticket ticket) {
  using Clock = std::chrono::steady_clock;
  {
    const ForkGuard started(std::move(ticket));
  }
  pthread_setname_np(pthread_self(), "h5jet-idle");
  for (cache::Cache::Time closed_at = Clock::now();;) {
    std::this_thread::sleep_until(std::max(closed_at + kIdleTime, Clock::now() + kShortestSleep));
    std::uint64_t seen = closes;
    const std::optional<cache::Cache::Time> earliest = cache.release_closed(Clock::now() - kIdleTime);
    if (!earliest && closes.compare_exchange_strong(seen, 0)) return;
    closed_at = earliest.value_or(Clock::now());
  }
}

}  // namespace

Runtime& process_runtime() {
  review_share();
  Runtime& runtime =
      made_once(instance, [] { return std::make_unique<Runtime>(current_share()); }, [](const Runtime&) {});
  // Another library's thread may have made it while the share was shrinking.
  runtime.shrink(current_share());
  return runtime;
}

void release_when_idle(Runtime& runtime, std::uint64_t stable_id) noexcept {
  if (&runtime != instance) return;
  cache::Cache& cache = runtime.cache();
  cache.note_closed(stable_id, std::chrono::steady_clock::now());
  if (cache.buffers().held_bytes() < kWorthReleasing || closes++ > 0) return;
  try {
    const SignalsBlocked blocked;
    const ForkGuard starting;
    std::thread(release_until_done, std::ref(cache), ForkGuard::Ticket()).detach();
  } catch (const std::exception&) {
    closes = 0;  // the next close tries again
  }
}

}  // namespace h5jet::engine
