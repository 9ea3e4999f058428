#include "engine/read/load_queue.h"

#include <algorithm>

namespace h5jet::engine {
namespace {

// Enough that no worker runs dry while the caller is busy with a job of its own.
constexpr std::size_t kJobsPerThread = 4;
// Every search for a chunk to evict steps over those that are held.
constexpr std::size_t kMostHolds = 2048;

}  // namespace

std::optional<Reason> LoadQueue::add(const Array& array, const Step& step, Hold hold) {
  // A full job waits for the next step, so that a call of one job never involves a worker.
  if (open_.job && ((open_.job->full() && !step.joins_previous) || open_.array != &array)) start_open_job();
  if (!open_.job) open_ = {.array = &array, .job = std::make_unique<LoadJob>(runtime_, array)};
  if (hold.pin) open_.holds.emplace_back();  // first, so that no step is ever without its hold
  const LoadJob::Added added = open_.job->add(step, array.index());
  if (added != LoadJob::Added::kYes) return added == LoadJob::Added::kNoRoom ? Reason::budget : Reason::bad_chunk;
  if (hold.pin) open_.holds.back() = std::move(hold);
  return std::nullopt;
}

void LoadQueue::start_open_job() {
  const Item& item = started_.emplace_back(std::exchange(open_, {}));
  started_bytes_ += item.job->reserved_bytes();
  item.job->start();
  const std::size_t threads = runtime_.cpu_workers().threads();
  const std::size_t wanted = (kJobsPerThread * threads) + item.array->source().io_depth() - 1;
  const std::size_t depth =
      std::min(wanted, std::max<std::size_t>(kMostHolds / std::max<std::size_t>(item.holds.size(), 1), 2));
  while (started_.size() > depth || (started_.size() > threads && started_bytes_ > runtime_.cache().budget() / 4)) {
    finish_oldest();
  }
}

void LoadQueue::finish(Item& item) {
  item.job->finish();
  failed_ = failed_ || !item.job->succeeded();
  item.job.reset();
  for (Hold& hold : item.holds) {
    if (hold.then_drop) runtime_.cache().drop(std::move(hold.pin));
  }
  item.holds.clear();
}

bool LoadQueue::finish_oldest() {
  if (!started_.empty()) {
    started_bytes_ -= started_.front().job->reserved_bytes();
    finish(started_.front());
    started_.pop_front();
    return true;
  }
  if (!open_.job) return false;
  const bool had_steps = !open_.job->empty();
  finish(open_);
  return had_steps;
}

bool LoadQueue::finish_all() {
  if (open_.job) finish(open_);
  while (finish_oldest()) {
  }
  return !failed_;
}

}  // namespace h5jet::engine
