#include "engine/read/load_job.h"

#include <algorithm>
#include <cassert>

namespace h5jet::engine {
namespace {

// Costs are in bytes decoded.
constexpr std::size_t kStepCost = 128;
constexpr std::size_t kCopiesPerDecode = 3;

// Empty for an uncached piece.
Bytes memory_of(const Step::Target& target) {
  if (cache::Entry* const* entry = std::get_if<cache::Entry*>(&target)) return (*entry)->data();
  if (cache::Content* const* content = std::get_if<cache::Content*>(&target)) return (*content)->bytes();
  return {};
}

}  // namespace

LoadJob::LoadJob(Runtime& runtime, const Array& array)
    : runtime_(runtime),
      format_(array.shared_format()),
      epoch_(array.epoch()),
      fetch_(runtime.cache().buffers(), array.source()) {}

LoadJob::Added LoadJob::add(const Step& step, ChunkIndex& index) {
  assert(decoding_.job() == nullptr);
  PreparedStep prepared{step};
  const auto* uncached = std::get_if<UncachedPiece>(&step.target);
  auto* location = std::get_if<ChunkLocation>(&prepared.origin);
  std::size_t scratch = scratch_bytes_;
  if (location != nullptr) {
    if (const Added read = location->offset ? Added::kYes : read_from_index(prepared, *location, index);
        read != Added::kYes)
      return read;
    scratch = std::max(scratch, uncached != nullptr ? decoder().scratch_bytes(location->mask, *uncached)
                                                    : decoder().scratch_bytes(location->mask));
  }
  const bool fetches = location != nullptr && location->offset;

  // The vectors of steps and ranges may each double.
  constexpr std::size_t kStepBytes = 2 * (sizeof(PreparedStep) + sizeof(ByteRange));
  std::size_t need =
      from_index_bytes_ + ((steps_.size() + 1) * kStepBytes) + fetch_.footprint(fetches ? location->size : 0);
  if (scratch > 0) need += cache::BufferPool::footprint(scratch) + format_->budgeted_context_bytes(false);
  if (need > reservation_.bytes() && !runtime_.cache().reserve(reservation_, need - reservation_.bytes()))
    return Added::kNoRoom;

  if (fetches) prepared.position = fetch_.add({.offset = *location->offset, .size = location->size});
  scratch_bytes_ = scratch;
  const std::size_t copied = step.then_copy ? step.then_copy->bytes : uncached != nullptr ? uncached->bytes : 0;
  cost_ += kStepCost + (copied / kCopiesPerDecode);
  if (location != nullptr)
    cost_ += format_->is_raw ? kStepCost + (location->size / kCopiesPerDecode) : format_->chunk_bytes();
  steps_.push_back(std::move(prepared));
  return Added::kYes;
}

LoadJob::Added LoadJob::read_from_index(PreparedStep& step, ChunkLocation& location, ChunkIndex& index) {
  cache::Cache& cache = runtime_.cache();
  const std::size_t size = cache::BufferPool::rounded(location.size);
  if (!cache.reserve(reservation_, cache::BufferPool::footprint(size))) return Added::kNoRoom;
  from_index_bytes_ += cache::BufferPool::footprint(size);
  step.from_index = cache.buffers().allocate(size);
  if (!step.from_index) return Added::kNoRoom;
  const bool read = index.read_stored(step.chunk, step.from_index.bytes().first(location.size), location.mask);
  return read ? Added::kYes : Added::kUnreadable;
}

void LoadJob::start(Priority priority) {
  Workers& cpu = runtime_.cpu_workers();
  priority_ = priority;
  // One task does both while the bytes are still in its core's cache.
  if (priority == Priority::kNow && !fetch_.is_slow()) {
    decoding_ = cpu.start(priority, [this] {
      fetch_.run();
      decode_and_copy();
    });
    return;
  }
  auto decoding = std::make_shared<Job>([this] { decode_and_copy(); });
  decoding_ = Task(decoding);
  fetching_ = (fetch_.is_slow() ? runtime_.io_workers() : cpu).start(Priority::kFetch, [this, &cpu, decoding] {
    fetch_.run();
    if (decoding->done()) {
      fetch_.release();  // cancelled meanwhile
    } else {
      cpu.submit(priority_, decoding);
    }
  });
}

void LoadJob::finish() noexcept {
  if (decoding_.job() == nullptr) {
    const ThreadRules::TaskScope scope;
    fetch_.run();
    decode_and_copy();
    return;
  }
  runtime_.cpu_workers().finish(fetching_, priority_);
  runtime_.cpu_workers().finish(decoding_, priority_);
}

void LoadJob::cancel() noexcept {
  decoding_.cancel();
  if (Job* fetching = fetching_.job()) fetching->try_cancel();
}

void LoadJob::decode_and_copy() noexcept {
  const cache::Buffer scratch =
      scratch_bytes_ > 0 ? runtime_.cache().buffers().allocate(scratch_bytes_) : cache::Buffer();
  for (std::size_t i = 0; i < steps_.size() && fetch_.succeeded() && scratch.size() >= scratch_bytes_; ++i) {
    const PreparedStep& step = steps_[i];
    const auto* location = std::get_if<ChunkLocation>(&step.origin);
    if (location != nullptr && !load(step, *location, scratch.bytes())) continue;
    if (std::holds_alternative<Step::FillValue>(step.origin)) fill(step);
    if (step.then_copy) step.then_copy->run(runtime_.cpu_workers(), memory_of(step.target).data());
    ++done_;
  }
  fetch_.release();
}

bool LoadJob::load(const PreparedStep& step, const ChunkLocation& location, Bytes scratch) noexcept {
  const StoredBytes stored{.bytes = location.offset ? fetch_.bytes(step.position, location.size)
                                                    : step.from_index.bytes().first(location.size),
                           .mask = location.mask};
  if (const auto* uncached = std::get_if<UncachedPiece>(&step.target))
    return decoder().decode(stored, *uncached, scratch);

  // Hashing a raw chunk would take longer than copying it again.
  const std::optional<codec::Digest> digest =
      format_->is_raw ? std::nullopt : std::optional(format_->pipeline.digest(stored.bytes, stored.mask));
  const auto decode = [&](Bytes chunk) { return decoder().decode(stored, chunk, scratch); };
  if (cache::Entry* const* entry = std::get_if<cache::Entry*>(&step.target))
    return (*entry)->load(epoch_, digest, stored.mask == 0, decode);
  return (*std::get_if<cache::Content*>(&step.target))->load(digest, stored.mask == 0, decode);
}

void LoadJob::fill(const Step& step) const noexcept {
  if (const auto* uncached = std::get_if<UncachedPiece>(&step.target)) {
    uncached->scatter.fill(uncached->index);
  } else {
    decoder().fill(memory_of(step.target));
  }
}

}  // namespace h5jet::engine
