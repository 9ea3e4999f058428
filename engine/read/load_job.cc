#include "engine/read/load_job.h"

#include <algorithm>
#include <cassert>

namespace h5jet::engine {
namespace {

// Costs are in bytes decoded.
constexpr std::size_t kStepCost = 128;
constexpr std::size_t kCopiesPerDecode = 3;
constexpr std::size_t kSlowJobCost = 512 * kKiB;
constexpr std::size_t kSerialJobCost = 64 * kMiB;

constexpr std::size_t kSlowJobRequests = 4;
constexpr std::size_t kSerialJobBytes = 8 * kMiB;
constexpr std::size_t kSerialJobSteps = 16384;

// HDF5 itself reads a sieve buffer, or a whole chunk, around a raw range.
constexpr std::size_t kFreeRawGap = 32 * kKiB;
constexpr std::size_t kFreeGap = 4 * kKiB;

// Empty for an uncached piece.
Bytes memory_of(const Step::Target& target) {
  if (cache::Entry* const* entry = std::get_if<cache::Entry*>(&target)) return (*entry)->data();
  if (cache::Content* const* content = std::get_if<cache::Content*>(&target)) return (*content)->bytes();
  return {};
}

}  // namespace

LoadJob::LoadJob(Runtime& runtime, const Array& array)
    : runtime_(runtime), format_(array.shared_format()), epoch_(array.epoch()), source_(array.shared_source()) {}

LoadJob::~LoadJob() {
  LoadJob::cancel();
  if (fetch_) fetch_->settle();
}

// Larger jobs make for larger requests, since only the ranges of one job are merged.
bool LoadJob::full() const {
  if (kind() == ByteSource::Kind::kWarm) return cost_ >= kTaskBytes;
  if (kind() == ByteSource::Kind::kSlow) return cost_ >= kSlowJobCost || requests() >= kSlowJobRequests;
  return fetched_bytes() >= kSerialJobBytes || cost_ >= kSerialJobCost || steps_.size() >= kSerialJobSteps;
}

// How many threads share its steps.
std::size_t LoadJob::lanes() const {
  if (kind() != ByteSource::Kind::kSerial) return 1;
  return std::clamp<std::size_t>(std::min(cost_ / kTaskBytes, steps_.size()), 1, runtime_.cpu_workers().threads());
}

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

  if (fetches && !fetch_) fetch_ = std::make_shared<Fetch>(runtime_, source_, format_->is_raw ? kFreeRawGap : kFreeGap);

  if (steps_.size() == steps_.capacity()) steps_.reserve(std::max<std::size_t>(2 * steps_.size(), 1));
  std::size_t need = from_index_bytes_ + (steps_.capacity() * sizeof(PreparedStep));
  const std::size_t most_lanes = kind() == ByteSource::Kind::kSerial
                                     ? std::min<std::size_t>(steps_.size() + 1, runtime_.cpu_workers().threads())
                                     : 1;
  if (scratch > 0)
    need += most_lanes * (cache::BufferPool::footprint(scratch) + format_->budgeted_context_bytes(false));
  if (need > reservation_.bytes() && !runtime_.cache().reserve(reservation_, need - reservation_.bytes()))
    return Added::kNoRoom;

  if (fetches) {
    const std::optional<std::size_t> position = fetch_->add({.offset = *location->offset, .size = location->size});
    if (!position) return Added::kNoRoom;
    prepared.position = *position;
    ++fetched_chunks_;
  }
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

bool LoadJob::start() {
  if (kind() == ByteSource::Kind::kSlow) {
    start_apart(Priority::kNow);
    return true;
  }
  const bool is_serial = kind() == ByteSource::Kind::kSerial;
  const bool fetched = is_serial && fetch_->finish();
  // On a warm source one task does both, while the bytes are still in its core's cache.
  decoding_ = runtime_.cpu_workers().start(Priority::kNow, [this, is_serial] {
    if (fetch_ && !is_serial) fetch_->finish();
    decode_and_copy();
  });
  return fetched || !is_serial;
}

void LoadJob::start_apart(Priority priority) {
  priority_ = priority;
  auto decoding = std::make_shared<Job>([this] { decode_and_copy(); });
  decoding_ = Task(decoding);
  fetches_apart_ = true;
  fetch_->start(priority, [&cpu = runtime_.cpu_workers(), priority, decoding] {
    if (!decoding->done()) cpu.submit(priority, decoding);
  });
}

void LoadJob::finish() noexcept {
  if (decoding_.job() == nullptr) {
    if (fetch_) fetch_->finish();
    const ThreadRules::TaskScope scope;
    decode_and_copy();
  } else if (fetches_apart_ && !fetch_->finish()) {
    cancel();
  } else {
    runtime_.cpu_workers().finish(decoding_, priority_);
  }
}

void LoadJob::cancel() noexcept {
  decoding_.cancel();
  if (fetch_) fetch_->cancel();
}

void LoadJob::decode_and_copy() noexcept {
  if (fetch_ && !fetch_->succeeded()) return;
  if (fetched_chunks_ > 0) count(Counter::direct_file_reads, fetched_chunks_);
  if (lanes() > 1) {
    runtime_.cpu_workers().split(lanes(), [this](std::size_t /*lane*/) { do_steps(); });
  } else {
    do_steps();
  }
  if (fetch_) fetch_->release();
}

void LoadJob::do_steps() noexcept {
  const cache::Buffer scratch =
      scratch_bytes_ > 0 ? runtime_.cache().buffers().allocate(scratch_bytes_) : cache::Buffer();
  if (scratch.size() < scratch_bytes_) return;
  std::size_t done = 0;
  for (std::size_t i = next_step_++; i < steps_.size(); i = next_step_++) {
    const PreparedStep& step = steps_[i];
    const auto* location = std::get_if<ChunkLocation>(&step.origin);
    if (location != nullptr && !load(step, *location, scratch.bytes())) continue;
    if (std::holds_alternative<Step::FillValue>(step.origin)) fill(step);
    if (step.then_copy) step.then_copy->run(runtime_.cpu_workers(), memory_of(step.target).data());
    ++done;
  }
  done_ += done;
}

bool LoadJob::load(const PreparedStep& step, const ChunkLocation& location, Bytes scratch) noexcept {
  const StoredBytes stored{.bytes = location.offset ? fetch_->bytes(step.position, location.size)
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
