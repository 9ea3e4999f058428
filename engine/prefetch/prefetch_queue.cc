#include "engine/prefetch/prefetch_queue.h"

#include "base/stats.h"
#include "engine/read/load_job.h"

namespace h5jet::engine {

// The entries of one load job. They stay pinned until it has started, since only then can evicting one stop it.
class PrefetchQueue::Batch final : private Upcoming {
 public:
  Batch(Runtime& runtime, PrefetchQueue& queue, cache::Quota& quota, float w0)
      : runtime_(runtime), cache_(runtime.cache()), queue_(queue), array_(queue.array_), quota_(quota), w0_(w0) {}

  void start(std::span<const ChunkId> chunks) {
    for (rest_ = chunks; !rest_.empty();) {
      const ChunkId chunk = rest_.front();
      rest_ = rest_.subspan(1);
      if (!add(chunk)) break;
    }
    launch();
  }

 private:
  [[nodiscard]] std::size_t count() const override { return rest_.size(); }
  [[nodiscard]] std::vector<ChunkId> list(std::size_t most) const override;

  // False when there is no point in going on.
  bool add(ChunkId chunk);
  void launch();

  std::span<const ChunkId> rest_;
  Runtime& runtime_;
  cache::Cache& cache_;
  PrefetchQueue& queue_;
  Array& array_;
  cache::Quota& quota_;
  float w0_;
  std::vector<cache::Pin> pins_;
  std::shared_ptr<LoadJob> job_;
};

std::vector<ChunkId> PrefetchQueue::Batch::list(std::size_t most) const {
  std::vector<ChunkId> chunks;
  for (const ChunkId chunk : rest_) {
    if (chunks.size() < most && !queue_.is_at_hand(runtime_, chunk)) chunks.push_back(chunk);
  }
  return chunks;
}

bool PrefetchQueue::Batch::add(ChunkId chunk) {
  bool busy = false;
  cache::Pin entry = cache_.find(array_.key(chunk), busy);
  if (array_.dirty().find(chunk) != nullptr || busy) return true;
  if (entry && (entry->is_loading() || entry->is_current(array_.epoch()))) return true;
  const std::optional<ChunkLocation> location = array_.index().locate_for_prefetch(chunk, *this);
  if (!location) return false;
  if (location->size == 0) return true;
  const ByteRange range{.offset = location->offset.value_or(0), .size = location->size};
  if (!location->offset || (array_.format().is_raw && !array_.source().watch(range))) return false;

  const std::size_t bytes = array_.chunk_bytes();
  cache::Reservation share;
  if (!share.grow(quota_, cache::BufferPool::footprint(bytes) + location->size)) return false;
  if (entry && entry->data().size() != bytes) cache_.drop(std::exchange(entry, nullptr));
  if (!entry) entry = cache_.insert(array_.key(chunk), bytes, {.pass_bytes = bytes, .w0 = w0_});
  if (!entry) return false;

  if (!job_) job_ = std::make_shared<LoadJob>(runtime_, array_);
  const Step step{.chunk = chunk, .origin = *location, .target = entry.get()};
  pins_.push_back(std::move(entry));
  if (job_->add(step, array_.index()) != LoadJob::Added::kYes) {
    cache_.drop(std::move(pins_.back()));
    pins_.pop_back();
    return false;
  }
  queue_.started_.push_back(chunk);
  pins_.back()->begin_prefetch(std::move(share));
  if (job_->full()) launch();
  return true;
}

void PrefetchQueue::Batch::launch() {
  if (pins_.empty()) return;
  std::erase_if(queue_.jobs_, [](const auto& job) { return job.expired(); });
  queue_.jobs_.push_back(job_);
  queue_.cancelled_jobs_.reserve(queue_.jobs_.capacity());  // so that cancelling cannot fail
  job_->start_in_background();
  for (const cache::Pin& entry : pins_) entry->set_pending_load(job_);
  h5jet::count(Counter::read_ahead_started, pins_.size());
  job_.reset();
  pins_.clear();
}

bool PrefetchQueue::is_possible(Runtime& runtime) const {
  if (!array_.keeps_chunks() || !array_.format().pipeline.can_decode()) return false;
  const ByteSource::Kind kind = array_.source().kind();
  if (kind == ByteSource::Kind::kSlow && runtime.io_depth() > 1) return true;
  // A warm raw chunk leaves nothing to do ahead.
  return kind != ByteSource::Kind::kSerial && runtime.cpu_workers().threads() > 1 && !array_.format().is_raw;
}

bool PrefetchQueue::is_at_hand(Runtime& runtime, ChunkId chunk) const {
  bool busy = false;
  return array_.dirty().find(chunk) != nullptr || runtime.cache().find(array_.key(chunk), busy) || busy;
}

void PrefetchQueue::start(Runtime& runtime, std::span<const ChunkId> chunks, cache::Quota& quota, float w0) {
  Batch(runtime, *this, quota, w0).start(chunks);
}

std::size_t PrefetchQueue::outstanding(Runtime& runtime) {
  for (; !started_.empty(); started_.pop_front()) {
    const cache::Pin entry = runtime.cache().find(array_.key(started_.front()));
    if (entry && entry->is_prefetched()) break;
  }
  return started_.size();
}

PrefetchQueue::Outcome PrefetchQueue::cancel(Runtime& runtime) noexcept {
  cancelled_jobs_.clear();
  // From the last, which the workers have not reached.
  for (; !jobs_.empty(); jobs_.pop_back()) {
    if (std::shared_ptr<cache::PendingLoad> job = jobs_.back().lock()) {
      job->cancel();
      cancelled_jobs_.push_back(std::move(job));
    }
  }
  std::size_t wasted = 0;
  for (; !started_.empty(); started_.pop_back()) {
    cache::Pin entry = runtime.cache().find(array_.key(started_.back()));
    if (!entry || !entry->is_prefetched()) continue;
    ++wasted;
    entry->set_pending_load(nullptr);
    runtime.cache().drop(std::move(entry));  // even if it was decoded, since that depends on timing
  }
  const std::size_t used = std::exchange(used_, 0);
  if (used + wasted == 0) return Outcome::kUntried;
  return used >= wasted ? Outcome::kGain : Outcome::kLoss;
}

void PrefetchQueue::stop(Runtime& runtime) noexcept {
  cancel(runtime);
  cancelled_jobs_.clear();
}

}  // namespace h5jet::engine
