#include "engine/read/load_queue.h"

#include <algorithm>

namespace h5jet::engine {
namespace {

// Enough that no worker runs dry while the caller is busy with a job of its own.
constexpr std::size_t kJobsPerThread = 4;
// Every search for a chunk to evict steps over those that are held.
constexpr std::size_t kMostHolds = 2048;
constexpr std::size_t kMostFetched = 24 * kMiB;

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
  reserved_bytes_ += item.job->reserved_bytes();
  fetched_bytes_ += item.job->fetched_bytes();
  requests_ += std::max<std::size_t>(item.job->requests(), 1);
  holds_ += item.holds.size();
  if (failed_ || !item.job->start()) failed_ = true;
  while (!started_.empty() && has_too_many()) finish_oldest();
}

bool LoadQueue::has_too_many() const {
  const std::size_t threads = runtime_.cpu_workers().threads();
  const ByteSource::Kind kind = started_.back().job->kind();
  if (started_.size() > 2 && (holds_ > kMostHolds || kind == ByteSource::Kind::kSerial)) return true;
  if (started_.size() <= threads) return false;
  if (reserved_bytes_ > runtime_.cache().budget() / 4) return true;
  // Requests end out of order, so twice the depth keeps the I/O workers busy.
  if (kind == ByteSource::Kind::kSlow)
    return requests_ > std::size_t{2} * runtime_.io_depth() || fetched_bytes_ > kMostFetched;
  return started_.size() > kJobsPerThread * threads;
}

void LoadQueue::finish(Item& item) {
  if (!failed_) item.job->finish();
  failed_ = failed_ || !item.job->succeeded();
  item.job.reset();
  for (Hold& hold : item.holds) {
    if (hold.then_drop) runtime_.cache().drop(std::move(hold.pin));
  }
  item.holds.clear();
}

bool LoadQueue::finish_oldest() {
  if (!started_.empty()) {
    Item& item = started_.front();
    reserved_bytes_ -= item.job->reserved_bytes();
    fetched_bytes_ -= item.job->fetched_bytes();
    requests_ -= std::max<std::size_t>(item.job->requests(), 1);
    holds_ -= item.holds.size();
    finish(item);
    started_.pop_front();
    return true;
  }
  if (!open_.job) return false;
  const bool had_steps = !open_.job->empty();
  finish(open_);
  return had_steps;
}

bool LoadQueue::finish_all() {
  if (open_.job && !started_.empty() && open_.job->kind() == ByteSource::Kind::kSlow) start_open_job();
  if (open_.job) finish(open_);
  while (finish_oldest()) {
  }
  return !failed_;
}

}  // namespace h5jet::engine
