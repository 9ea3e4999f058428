#include "cache/read_ahead.h"

#include <algorithm>

#include "base/stats.h"
#include "cache/batch.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kTasksPerThread = 3;
constexpr std::size_t kMostChunks = 4096;

std::size_t chunks_per_task(const Array& array) { return std::max<std::size_t>(kTaskBytes / array.chunk_bytes(), 1); }

bool can_prefetch(Cache& cache, const Array& array) {
  return cache.workers().threads() > 1 && array.keeps_chunks && array.format->pipeline.can_decode();
}

bool is_waiting(Cache& cache, const Array& array, ChunkId chunk) {
  const Pin entry = cache.find(array.key(chunk));
  return entry && entry->unused_read_ahead.bytes() > 0;
}

// The entries of a batch stay pinned until it has started, since only then can evicting one stop it.
class Launcher {
 public:
  Launcher(Cache& cache, Array& array, Quota& quota, float w0) : cache_(cache), array_(array), quota_(quota), w0_(w0) {}

  // False when there is no point in going on.
  bool add(ChunkId chunk);
  void launch();

 private:
  Cache& cache_;
  Array& array_;
  Quota& quota_;
  float w0_;
  std::vector<Pin> pins_;
  std::shared_ptr<Batch> batch_;
};

bool Launcher::add(ChunkId chunk) {
  bool busy = false;
  Pin entry = cache_.find(array_.key(chunk), busy);
  if (array_.find_dirty(chunk) != nullptr || busy) return true;
  if (entry && (entry->loading || entry->epoch == array_.epoch)) return true;
  const std::optional<StoredChunk> stored = array_.storage.locate_for_prefetch(chunk);
  if (!stored) return false;
  if (stored->size == 0) return true;

  const std::size_t bytes = array_.chunk_bytes();
  Reservation share;
  if (!share.grow(quota_, BufferPool::footprint(bytes) + stored->size)) return false;
  if (entry && entry->data.size() != bytes) cache_.drop(std::exchange(entry, nullptr));
  if (!entry) entry = cache_.insert(array_.key(chunk), bytes, {.pass_bytes = bytes, .w0 = w0_});
  if (!entry) return false;

  if (!batch_) batch_ = std::make_shared<Batch>(cache_, array_, Purpose{});
  Step step{.origin = Origin::kStored, .chunk = entry->data.data(), .entry = entry.get(), .stored = *stored};
  pins_.push_back(std::move(entry));
  if (batch_->add(std::move(step), array_.storage, chunk) != Batch::Added::kYes) {
    cache_.drop(std::move(pins_.back()));
    pins_.pop_back();
    return false;
  }
  array_.read_ahead.push_back(chunk);
  pins_.back()->unused_read_ahead = std::move(share);
  if (batch_->full()) launch();
  return true;
}

void Launcher::launch() {
  if (pins_.empty()) return;
  std::erase_if(array_.prefetches, [](const std::weak_ptr<Loading>& job) { return job.expired(); });
  array_.prefetches.push_back(batch_);
  array_.cancelled_prefetches.reserve(array_.prefetches.capacity());  // so that cancelling cannot fail
  batch_->start_in_background();
  for (const Pin& entry : pins_) entry->loading = batch_;
  count(Counter::read_ahead_started, pins_.size());
  batch_.reset();
  pins_.clear();
}

}  // namespace

std::size_t read_ahead_depth(Cache& cache, const Array& array, std::size_t chunks_per_read) {
  const std::size_t threads = cache.workers().threads();
  const std::size_t bytes = array.chunk_bytes();
  if (!can_prefetch(cache, array)) return 0;
  if (chunks_per_read > cache.budget() / 2 / bytes) return 0;  // it would evict what is being read
  const std::size_t busy = kTasksPerThread * threads * chunks_per_task(array);
  return std::min({std::max(busy, chunks_per_read), kMostChunks, cache.read_ahead_quota().limit() / bytes});
}

bool read_ahead_is_low(Cache& cache, Array& array, std::size_t depth) {
  std::deque<ChunkId>& started = array.read_ahead;
  while (!started.empty() && !is_waiting(cache, array, started.front())) started.pop_front();
  return started.size() + std::min(chunks_per_task(array), depth) <= depth || chunks_per_task(array) == 1;
}

std::size_t most_roamed_chunks(Cache& cache, const Array& array) {
  const bool worth_a_task = array.chunk_bytes() >= kTaskBytes / 2;
  return worth_a_task && can_prefetch(cache, array) ? cache.guess_quota().limit() / array.chunk_bytes() : 0;
}

bool is_at_hand(Cache& cache, const Array& array, ChunkId chunk) {
  bool busy = false;
  return array.find_dirty(chunk) != nullptr || cache.find(array.key(chunk), busy) || busy;
}

void start_read_ahead(Cache& cache, Array& array, std::span<const ChunkId> chunks, Quota& quota, float w0) {
  Launcher launcher(cache, array, quota, w0);
  for (std::size_t i = 0; i < chunks.size() && launcher.add(chunks[i]); ++i) {
  }
  launcher.launch();
}

Payoff cancel_read_ahead(Cache& cache, Array& array) noexcept {
  array.cancelled_prefetches.clear();
  // From the last, which the workers have not reached.
  for (; !array.prefetches.empty(); array.prefetches.pop_back()) {
    if (std::shared_ptr<Loading> job = array.prefetches.back().lock()) {
      job->cancel();
      array.cancelled_prefetches.push_back(std::move(job));
    }
  }
  std::size_t wasted = 0;
  for (; !array.read_ahead.empty(); array.read_ahead.pop_back()) {
    Pin entry = cache.find(array.key(array.read_ahead.back()));
    if (!entry || entry->unused_read_ahead.bytes() == 0) continue;
    ++wasted;
    entry->loading = nullptr;
    cache.drop(std::move(entry));  // even if it was decoded, since that depends on timing
  }
  const std::size_t used = std::exchange(array.read_ahead_used, 0);
  if (used + wasted == 0) return Payoff::kUntried;
  return used >= wasted ? Payoff::kGain : Payoff::kLoss;
}

void stop_read_ahead(Cache& cache, Array& array) noexcept {
  cancel_read_ahead(cache, array);
  for (const std::shared_ptr<Loading>& job : array.cancelled_prefetches) job->finish();
  array.cancelled_prefetches.clear();
}

}  // namespace h5jet::cache
