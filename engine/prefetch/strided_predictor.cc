#include "engine/prefetch/strided_predictor.h"

#include <algorithm>

#include "layout/box_plan.h"

namespace h5jet::engine {
namespace {

constexpr std::size_t kPrefetchTasksPerThread = 3;
constexpr std::size_t kDeepest = 4096;
constexpr std::uint64_t kIdleReads = 32;

}  // namespace

StridedPredictor::~StridedPredictor() { active_.remove(*this); }

bool StridedPredictor::observe(Runtime& runtime, const ObservedRead& read, PrefetchQueue& queue) {
  active_.note_read(*this);
  const StrideDetector::Event event = detector_.observe(read.grid, read.box);
  if (event == StrideDetector::Event::kAdvance) advance(runtime, read, queue);
  if (event == StrideDetector::Event::kBreak) {
    lookahead_ = {};
    const PrefetchQueue::Outcome outcome = queue.cancel(runtime);
    if (outcome != PrefetchQueue::Outcome::kUntried) detector_.note_outcome(outcome == PrefetchQueue::Outcome::kGain);
  }
  return detector_.has_stride();
}

void StridedPredictor::advance(Runtime& runtime, const ObservedRead& read, PrefetchQueue& queue) {
  cache::Quota& quota = runtime.cache().strided_prefetch_quota();
  const std::size_t bytes = queue.array().chunk_bytes();
  // Prefetching for a larger read would evict the chunks that it is using.
  if (!queue.is_possible(runtime) || read.plan.size() > runtime.cache().budget() / 2 / bytes) return;

  // The depth is one read's chunks, and at least enough to keep every thread busy.
  const std::size_t per_task = std::max<std::size_t>(kTaskBytes / bytes, 1);
  const std::size_t busy = kPrefetchTasksPerThread * runtime.cpu_workers().threads() * per_task;
  const ByteSource& source = queue.array().source();
  if (!source.is_slow() && read.tally.whole >= busy &&
      !pace_.leaves_time(read.tally.whole * bytes, read.tally.start, std::chrono::steady_clock::now()))
    return;
  const std::size_t ahead =
      source.is_slow() ? lookahead_.advance(read.plan.size(), source.latency(), std::chrono::steady_clock::now()) : 0;
  const std::size_t depth = std::min({std::max({busy, read.plan.size(), ahead}), kDeepest, quota.limit() / bytes});
  // Small chunks wait until enough have been used to fill a task, or on slow storage to make large requests.
  const std::size_t batch = std::max(per_task, std::min(ahead, depth) / 4);
  const bool is_low = queue.outstanding(runtime) + std::min(batch, depth) <= depth || batch == 1;
  if (depth == 0 || !is_low) return;

  active_.make_room_for(runtime, *this, queue);
  queue.start(runtime, detector_.predict(read.grid, read.box, depth), quota, read.w0);
}

void StridedPredictor::expect(Runtime& runtime, const layout::Grid& grid, const layout::Box& box, float w0,
                              PrefetchQueue& queue) {
  if (!queue.is_possible(runtime)) return;
  cache::Quota& quota = runtime.cache().strided_prefetch_quota();
  const layout::Strides unused = layout::packed_strides(box, 0);
  const layout::BoxPlan plan(grid, box, unused);
  std::vector<ChunkId> chunks(std::min({plan.size(), kDeepest, quota.limit() / queue.array().chunk_bytes()}));
  for (std::size_t i = 0; i < chunks.size(); ++i) chunks[i] = plan.piece(i).chunk;
  active_.note_read(*this);
  active_.make_room_for(runtime, *this, queue);
  queue.start(runtime, chunks, quota, w0);
}

void ActiveStrides::note_read(StridedPredictor& predictor) noexcept {
  predictor.last_read_ = ++reads_;
  if (predictor.listed_queue_ == nullptr) return;
  listed_.erase(predictor);
  listed_.push(predictor);
}

void ActiveStrides::make_room_for(Runtime& runtime, StridedPredictor& predictor, PrefetchQueue& queue) noexcept {
  if (std::exchange(predictor.listed_queue_, &queue) == nullptr) listed_.push(predictor);
  const cache::Quota& quota = runtime.cache().strided_prefetch_quota();
  while (quota.used() > quota.limit() / 2 && reads_ - listed_.oldest()->last_read_ >= kIdleReads) {
    listed_.oldest()->listed_queue_->cancel(runtime);
    remove(*listed_.oldest());
  }
}

void ActiveStrides::remove(StridedPredictor& predictor) noexcept {
  if (std::exchange(predictor.listed_queue_, nullptr) != nullptr) listed_.erase(predictor);
}

}  // namespace h5jet::engine
