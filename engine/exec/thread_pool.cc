#include "engine/exec/thread_pool.h"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <system_error>

#include "base/lower.h"
#include "base/openmp.h"
#include "engine/exec/signals_blocked.h"

namespace h5jet::engine {
namespace {

// Threads of the host that submit a job at the same moment each need a slot, briefly.
constexpr unsigned kCallerSlots = 8;

constexpr std::size_t kMostJobsBeforeStart = 4096;
constexpr auto kLongestWaitAtExit = std::chrono::seconds(2);

std::atomic<bool> tbb_alive{true};
std::atomic<int> tbb_starting{0};

// TBB's static destructors run before HDF5 closes its files at exit. And a fork can orphan its locks, since the host
// may use it too and a thread that ends cleans up outside any guard. In both cases the threads take jobs directly.
bool may_use_tbb() { return tbb_alive && fork_generation() == 0; }

void leave_tbb() {
  tbb_alive = false;
  if (fork_generation() > 0) return;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  while (tbb_starting > 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  if (tbb_starting == 0) run_alone([] {});
}

void leave_tbb_before_exit() {
  static std::atomic<bool> arranged{false};
  if (!arranged.exchange(true)) (void)std::atexit(leave_tbb);
}

// An allocation that fails inside TBB can leave it half started, and the next call would wait for ever.
template <typename Action>
void with_tbb(const Action& action) noexcept {
  try {
    if (may_use_tbb()) action();
  } catch (const std::exception&) {
    tbb_alive = false;
  }
}

}  // namespace

struct ThreadPool::Arena {
  explicit Arena(unsigned slots) : arena(static_cast<int>(slots), slots) { arena.initialize(); }

  void run_tasks() {
    arena.execute([this] { group.wait(); });
  }

  tbb::task_arena arena;
  tbb::task_group_context context{tbb::task_group_context::isolated};
  tbb::task_group group{context};
};

ThreadPool::~ThreadPool() {
  stopping_ = true;
  stopping_.notify_all();
  ++submissions_;
  submissions_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  if (arena_) arena_->run_tasks();
}

void ThreadPool::submit(Priority priority, std::shared_ptr<Job> job) {
  const ForkGuard guard;
  spawn_if_needed();
  {
    const MutexLock lock(mutex_);
    auto& queue = queues_[static_cast<std::size_t>(priority)];
    if (threads_.empty() || (uses_arena_ && !started_ && queue.size() >= kMostJobsBeforeStart)) return;
    queue.push_back(std::move(job));
    latest_priority_ = priority;
  }
  if (priority != Priority::kFetch && started_ && arena_) {
    with_tbb([this] { arena_->arena.execute([this] { arena_->group.run([this] { run_next_in_arena(); }); }); });
  }
  ++submissions_;
  submissions_.notify_one();
}

void ThreadPool::shrink(unsigned size) noexcept {
  if (!lower_to(size_, size)) return;
  ++submissions_;
  submissions_.notify_all();
}

bool ThreadPool::needs_thread() const {
  return threads_.size() < size_ && idle_ <= queues_[0].size() + queues_[1].size() + queues_[2].size();
}

void ThreadPool::spawn_if_needed() {
  {
    const MutexLock lock(mutex_);
    if (!needs_thread()) return;
  }
  const CpuSet cpus = usable_cpus();  // with no lock held, since asking OpenMP takes the dynamic loader's
  const MutexLock lock(mutex_);
  if (needs_thread()) spawn(cpus);
}

void ThreadPool::spawn(const CpuSet& cpus) {
  const SignalsBlocked blocked;
  try {
    const auto index = static_cast<unsigned>(threads_.size());
    if (index == 0 && uses_arena_ && may_use_tbb()) leave_tbb_before_exit();
    threads_.emplace_back([this, index, ticket = ForkGuard::Ticket()]() mutable {
      {
        const ForkGuard started(std::move(ticket));
      }
      if (index == 0 && uses_arena_) start_arena();
      work(index);
    });
    if (cpus != own_affinity()) set_affinity(threads_.back().native_handle(), cpus);
    pthread_setname_np(threads_.back().native_handle(), uses_arena_ ? "h5jet" : "h5jet-io");
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work
  }
}

// On a worker, because TBB deadlocks if an allocation fails while it starts. That then costs only this thread.
void ThreadPool::start_arena() noexcept {
  // The waiting jobs come first. TBB maps memory many times as it starts, and each time waits for any thread that is
  // populating a buffer.
  while (run_next()) {
  }
  const ForkGuard guard;
  ++tbb_starting;
  with_tbb([this] { arena_ = std::make_shared<Arena>(slots_ + kCallerSlots); });
  --tbb_starting;
  started_ = true;
}

bool ThreadPool::help(Priority priority) noexcept { return run_from({Priority::kNow, priority}); }

// A prefetch's read may hang, and exit must not find its thread inside TBB. So `work` takes those, before the others.
void ThreadPool::run_next_in_arena() noexcept {
  if (run_from({Priority::kNow})) return;
  {
    const MutexLock lock(mutex_);
    if (!queues_[static_cast<std::size_t>(Priority::kFetch)].empty()) return;
  }
  run_from({Priority::kLater});
}

bool ThreadPool::run_from(std::initializer_list<Priority> queues) noexcept {
  const ForkGuard guard;
  std::shared_ptr<Job> job;
  {
    const MutexLock lock(mutex_);
    for (const Priority priority : queues) {
      auto& queue = queues_[static_cast<std::size_t>(priority)];
      if (queue.empty()) continue;
      job = std::move(queue.front());
      queue.pop_front();
      break;
    }
  }
  if (!job) return false;
  job->try_run();
  return true;
}

void ThreadPool::work(unsigned index) noexcept {
  for (int seen = submissions_; !stopping_ && index < size_; seen = submissions_) {
    if (started_ && arena_) {
      const ForkGuard guard;
      with_tbb([this] { arena_->run_tasks(); });
    }
    while (run_next()) {
    }
    ++idle_;
    // Spinning spares a waiting call the time of a wake. Between background jobs it would only burn a core.
    const bool more = uses_arena_ && latest_priority_ == Priority::kNow &&
                      spin_until([&] { return stopping_ || submissions_ != seen; });
    if (!stopping_ && !more) submissions_.wait(seen);
    --idle_;
  }
  stopping_.wait(false);  // a thread that ends cleans up in TBB, outside any guard
}

}  // namespace h5jet::engine
