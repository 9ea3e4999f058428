#include "cache/workers.h"

#include <algorithm>
#include <vector>

#include "base/lower.h"
#include "cache/crew.h"
#include "cache/fork_gate.h"

namespace h5jet::cache {

Workers::~Workers() {
  const Crew* crew = crew_.load();
  if (crew != nullptr && !crew->inherited()) delete crew;
}

void Workers::shrink(unsigned threads) noexcept {
  lower_to(threads_, threads);
  Crew* crew = crew_.load();
  if (crew != nullptr && !crew->inherited()) crew->shrink(threads - 1);
}

Crew& Workers::crew() {
  Crew* crew = crew_.load();
  if (crew != nullptr && !crew->inherited()) return *crew;
  // An inherited crew has no threads, and is leaked. The owners of its jobs run them.
  auto fresh = std::make_unique<Crew>(threads_ - 1);
  return crew_.compare_exchange_strong(crew, fresh.get()) ? *fresh.release() : *crew;
}

Task Workers::start(Urgency urgency, std::function<void()> work) {
  auto job = std::make_shared<Job>(std::move(work));
  Task task(job);
  submit(urgency, std::move(job));
  return task;
}

void Workers::submit(Urgency urgency, std::shared_ptr<Job> job) noexcept {
  if (threads_ == 1) return;
  try {
    const ForkGuard guard;
    crew().offer(urgency, std::move(job));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its owner runs it
  }
}

void Workers::finish(Task& task, Urgency help) noexcept {
  Job* job = task.job();
  if (job == nullptr) return;
  job->try_run();
  Crew* crew = crew_.load();
  if (crew != nullptr && !crew->inherited()) {
    while (!job->done() && crew->help(help)) {
    }
  }
  task.cancel();
}

void Workers::split(std::size_t parts, const std::function<void(std::size_t)>& work) noexcept {
  std::atomic<std::size_t> next{0};
  const auto take_parts = [&] {
    for (std::size_t part = next++; part < parts; part = next++) work(part);
  };
  std::vector<Task> helpers;
  try {
    const std::size_t count = std::min<std::size_t>(parts, threads_);
    for (std::size_t i = 1; i < count; ++i) helpers.push_back(start(Urgency::kNow, std::cref(take_parts)));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread then does more of the parts
  }
  const TaskClock clock;
  take_parts();
}

}  // namespace h5jet::cache
