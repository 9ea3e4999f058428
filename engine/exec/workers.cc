#include "engine/exec/workers.h"

#include <algorithm>
#include <vector>

#include "base/fork_gate.h"
#include "base/lower.h"
#include "engine/exec/thread_pool.h"

namespace h5jet::engine {

void Workers::stop() noexcept {
  threads_ = 1;
  const ThreadPool* pool = pool_.exchange(nullptr);
  if (pool != nullptr && !pool->inherited()) delete pool;
}

void Workers::shrink(unsigned threads) noexcept {
  lower_to(threads_, threads);
  ThreadPool* pool = pool_.load();
  if (pool != nullptr && !pool->inherited()) pool->shrink(threads - 1);
}

ThreadPool& Workers::pool() {
  ThreadPool* pool = pool_.load();
  if (pool != nullptr && !pool->inherited()) return *pool;
  // A pool inherited through fork has no threads, and is leaked. The owners of its jobs run them.
  auto fresh = std::make_unique<ThreadPool>(threads_ - 1, kind_);
  return pool_.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
}

Task Workers::start(Priority priority, std::function<void()> work) {
  auto job = std::make_shared<Job>(std::move(work));
  Task task(job);
  submit(priority, std::move(job));
  return task;
}

void Workers::submit(Priority priority, std::shared_ptr<Job> job) noexcept {
  if (threads_ == 1) return;
  try {
    const ForkGuard guard;
    pool().submit(priority, std::move(job));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its owner runs it
  }
}

void Workers::finish(Task& task, Priority help) noexcept {
  Job* job = task.job();
  if (job == nullptr) return;
  job->try_run();
  while (!job->done() && this->help(help)) {
  }
  task.cancel();
}

bool Workers::help(Priority priority) noexcept {
  ThreadPool* pool = pool_.load();
  return pool != nullptr && !pool->inherited() && pool->help(priority);
}

void Workers::split(std::size_t parts, const std::function<void(std::size_t)>& work) noexcept {
  std::atomic<std::size_t> next{0};
  const auto take_parts = [&] {
    for (std::size_t part = next++; part < parts; part = next++) work(part);
  };
  std::vector<Task> helpers;
  try {
    const std::size_t count = std::min<std::size_t>(parts, threads_);
    for (std::size_t i = 1; i < count; ++i) helpers.push_back(start(Priority::kNow, std::cref(take_parts)));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread then does more of the parts
  }
  const TaskScope scope;
  take_parts();
}

}  // namespace h5jet::engine
