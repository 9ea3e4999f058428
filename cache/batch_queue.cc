#include "cache/batch_queue.h"

#include <algorithm>

namespace h5jet::cache {
namespace {

// Enough that no worker runs dry while the caller is busy with a batch of its own.
constexpr std::size_t kBatchesPerThread = 4;
// Every search for a chunk to evict steps over those that are held.
constexpr std::size_t kMostHolds = 2048;

}  // namespace

Batch::Added BatchQueue::add(Step step, ChunkId chunk, Hold& hold) {
  // A full batch waits for the next step, so that a call of one batch never involves a worker.
  if (open_.batch && open_.batch->full()) {
    started_.push_back(std::exchange(open_, {}));
    started_bytes_ += started_.back().batch->reserved_bytes();
    started_.back().batch->start();
    const std::size_t threads = cache_.workers().threads();
    const std::size_t holds_each = std::max<std::size_t>(started_.back().holds.size(), 1);
    const std::size_t depth = std::min(kBatchesPerThread * threads, std::max<std::size_t>(kMostHolds / holds_each, 2));
    while (started_.size() > depth || (started_.size() > threads && started_bytes_ > cache_.budget() / 4)) {
      retire_oldest();
    }
  }
  if (!open_.batch) open_.batch = std::make_unique<Batch>(cache_, array_, purpose_);
  if (hold.pin) open_.holds.emplace_back();  // first, so that no step is ever without its hold
  const Batch::Added added = open_.batch->add(std::move(step), array_.storage, chunk);
  if (added == Batch::Added::kYes && hold.pin) open_.holds.back() = std::move(hold);
  return added;
}

void BatchQueue::retire(Item& item) {
  item.batch->finish();
  failed_ = failed_ || !std::ranges::all_of(item.batch->steps(), &Step::done);
  item.batch.reset();
  for (Hold& hold : item.holds) {
    if (hold.then_drop) cache_.drop(std::move(hold.pin));
  }
  item.holds.clear();
}

bool BatchQueue::retire_oldest() {
  if (!started_.empty()) {
    started_bytes_ -= started_.front().batch->reserved_bytes();
    retire(started_.front());
    started_.pop_front();
    return true;
  }
  if (!open_.batch) return false;
  const bool had_steps = !open_.batch->steps().empty();
  retire(open_);
  return had_steps;
}

bool BatchQueue::drain() {
  if (open_.batch) retire(open_);
  while (retire_oldest()) {
  }
  return !failed_;
}

}  // namespace h5jet::cache
