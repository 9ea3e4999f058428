#include "cache/batch.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/stats.h"
#include "codec/shuffle.h"

namespace h5jet::cache {
namespace {

// Costs are in bytes decoded.
constexpr std::size_t kStepCost = 128;
constexpr std::size_t kCopiesPerDecode = 3;

// A copy or an unshuffle is split between threads in shares of about this size.
constexpr std::size_t kShareBytes = 256 * kKiB;
constexpr std::size_t kHugeChunk = 4 * kMiB;

// Steps' own memory is in proportion to their number, with room for the vector to double.
constexpr std::size_t kStepBytes = 2 * sizeof(Step);

template <typename Work>
void in_shares(Workers& workers, std::size_t bytes, const Work& work) {
  const std::size_t shares = std::min<std::size_t>(bytes / kShareBytes, std::size_t{4} * workers.threads());
  if (shares < 2 || workers.threads() == 1) {
    work(Share{});
    return;
  }
  const auto one_share = [&](std::size_t index) { work(Share{.index = index, .of = shares}); };
  workers.split(shares, std::cref(one_share));
}

void fill_chunk(const Format& format, Bytes chunk) {
  if (std::ranges::all_of(format.fill, [&](std::byte each) { return each == format.fill[0]; })) {
    std::memset(chunk.data(), std::to_integer<int>(format.fill[0]), chunk.size());
    return;
  }
  std::memcpy(chunk.data(), format.fill.data(), format.fill.size());
  for (std::size_t done = format.fill.size(); done < chunk.size(); done *= 2) {
    std::memcpy(chunk.data() + done, chunk.data(), std::min(done, chunk.size() - done));
  }
}

bool read_exactly(int descriptor, std::uint64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t got = pread(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    offset += got;
    bytes = bytes.subspan(got);
  }
  return true;
}

bool in_file(const Step& step) { return step.origin == Origin::kStored && !step.fetched; }

}  // namespace

void copy_piece(Workers& workers, const Purpose& purpose, std::size_t piece, std::size_t bytes, std::byte* chunk) {
  in_shares(workers, bytes, [&](Share share) {
    if (purpose.reading != nullptr) purpose.reading->copy_out(piece, share, chunk);
    if (purpose.writing != nullptr) purpose.writing->copy_in(piece, share, chunk);
  });
}

Batch::Batch(Cache& cache, const Array& array, Purpose purpose)
    : cache_(cache), format_(array.format), epoch_(array.epoch), purpose_(purpose) {}

Batch::Route Batch::route_of(const Step& step) const {
  const codec::Pipeline& pipeline = format_->pipeline;
  Route route{.target = step.chunk, .mask = step.stored.mask};
  const std::size_t element_size = format_->element_size;
  if (pipeline.final_shuffle(route.mask) == element_size && element_size <= Reading::kLargestShuffledElement) {
    route.shuffled = step.chunk == nullptr || pipeline.chunk_bytes() >= kHugeChunk;
  }
  if (route.shuffled) route.mask |= 1U;
  if (route.target == nullptr && !route.shuffled) route.target = purpose_.reading->destination(step.piece);
  route.scratch_bytes = pipeline.decode_scratch_bytes(route.mask);
  if (route.shuffled || route.target == nullptr) route.scratch_bytes += pipeline.chunk_bytes();
  return route;
}

Batch::Added Batch::add(Step step, Storage& storage, ChunkId chunk) {
  const std::size_t chunk_bytes = format_->pipeline.chunk_bytes();
  std::size_t staging = staging_bytes_;
  std::size_t scratch = scratch_bytes_;
  if (step.origin == Origin::kStored) {
    if (step.stored.descriptor >= 0) {
      staging += step.stored.size;
    } else {
      const std::size_t size = BufferPool::rounded(step.stored.size);
      if (!cache_.reserve(reservation_, BufferPool::footprint(size))) return Added::kNoRoom;
      fetched_bytes_ += BufferPool::footprint(size);
      step.fetched = cache_.buffers().allocate(size);
      if (!step.fetched) return Added::kNoRoom;
      if (!storage.fetch(chunk, step.fetched.bytes().first(step.stored.size), step.stored.mask)) {
        return Added::kUnreadable;
      }
    }
    scratch = std::max(scratch, route_of(step).scratch_bytes);
  }

  std::size_t need = fetched_bytes_ + ((steps_.size() + 1) * kStepBytes);
  if (staging > 0) need += BufferPool::footprint(BufferPool::rounded(staging));
  if (scratch > 0) need += BufferPool::footprint(scratch) + large_context_bytes(format_->pipeline, false);
  if (need > reservation_.bytes() && !cache_.reserve(reservation_, need - reservation_.bytes())) return Added::kNoRoom;

  staging_bytes_ = staging;
  scratch_bytes_ = scratch;
  cost_ += kStepCost + (step.copy_bytes / kCopiesPerDecode) + (step.origin == Origin::kStored ? chunk_bytes : 0);
  steps_.push_back(std::move(step));
  return Added::kYes;
}

void Batch::start() {
  decoding_ = cache_.workers().start(Urgency::kNow, [this] {
    fetch();
    decode_all();
  });
}

void Batch::start_in_background() {
  auto decoding = std::make_shared<Job>([this] { decode_all(); });
  decoding_ = Task(decoding);
  fetching_ = cache_.workers().start(Urgency::kFetch, [this, decoding] {
    fetch();
    if (decoding->done()) {
      staging_ = {};  // cancelled meanwhile
    } else {
      cache_.workers().submit(Urgency::kLater, decoding);
    }
  });
}

void Batch::finish() noexcept {
  if (decoding_.job() == nullptr) {
    fetch();
    decode_all();
    return;
  }
  const Urgency help = fetching_.job() != nullptr ? Urgency::kLater : Urgency::kNow;
  cache_.workers().finish(fetching_, help);
  cache_.workers().finish(decoding_, help);
}

void Batch::cancel() noexcept {
  decoding_.cancel();
  if (Job* fetching = fetching_.job()) fetching->try_cancel();
}

void Batch::fetch() noexcept {
  if (staging_bytes_ > 0) staging_ = cache_.buffers().allocate(BufferPool::rounded(staging_bytes_));
  fetched_ = staging_.size() >= staging_bytes_ && read_files(staging_.bytes());
}

void Batch::decode_all() noexcept {
  const Buffer staging = std::move(staging_);
  const Buffer scratch = scratch_bytes_ > 0 ? cache_.buffers().allocate(scratch_bytes_) : Buffer();
  if (!fetched_ || scratch.size() < scratch_bytes_) return;

  ConstBytes staged = staging.bytes();
  for (Step& step : steps_) {
    if (step.origin == Origin::kStored) {
      const ConstBytes stored = (in_file(step) ? staged : step.fetched.bytes()).first(step.stored.size);
      if (in_file(step)) staged = staged.subspan(step.stored.size);
      if (!load(step, stored, scratch.bytes())) continue;
    } else if (step.origin == Origin::kFill && step.chunk == nullptr) {
      purpose_.reading->fill_out(step.piece);
    } else if (step.origin == Origin::kFill) {
      fill_chunk(*format_, {step.chunk, format_->pipeline.chunk_bytes()});
    }
    if (step.chunk != nullptr) copy_piece(cache_.workers(), purpose_, step.piece, step.copy_bytes, step.chunk);
    step.done = true;
  }
}

bool Batch::read_files(Bytes staging) noexcept {
  StoredChunk stretch;
  std::size_t chunks = 0;
  const auto read_stretch = [&] {
    const bool read = read_exactly(stretch.descriptor, stretch.offset, staging.first(stretch.size));
    staging = staging.subspan(stretch.size);
    return read;
  };
  for (const Step& step : steps_) {
    if (!in_file(step)) continue;
    if (chunks++ > 0 && step.stored.offset == stretch.offset + stretch.size) {
      stretch.size += step.stored.size;
      continue;
    }
    if (!read_stretch()) return false;
    stretch = step.stored;
  }
  if (chunks > 0) count(Counter::direct_file_reads, chunks);
  return read_stretch();
}

bool Batch::load(Step& step, ConstBytes stored, Bytes scratch) noexcept {
  if (step.unmasked != nullptr) *step.unmasked = step.stored.mask == 0;
  if (step.entry == nullptr) {
    const bool unchanged = step.known && step.known == format_->pipeline.digest(stored, step.stored.mask);
    if (unchanged) count(Counter::revalidations);
    return unchanged || decode(step, stored, scratch);
  }
  const codec::Digest digest = format_->pipeline.digest(stored, step.stored.mask);
  if (step.entry->digest == digest) {
    count(Counter::revalidations);
  } else {
    step.entry->digest.reset();
    step.entry->epoch = 0;
    if (!decode(step, stored, scratch)) return false;
    step.entry->digest = digest;
  }
  step.entry->unmasked = step.stored.mask == 0;
  step.entry->epoch = epoch_;
  return true;
}

bool Batch::decode(const Step& step, ConstBytes stored, Bytes scratch) noexcept {
  const codec::Pipeline& pipeline = format_->pipeline;
  const std::size_t chunk_bytes = pipeline.chunk_bytes();
  const Route route = route_of(step);
  if (route.target != nullptr && !route.shuffled) {
    return pipeline.decode(stored, route.mask, {route.target, chunk_bytes}, scratch);
  }
  const Bytes decoded = scratch.first(chunk_bytes);
  if (!pipeline.decode(stored, route.mask, decoded, scratch.subspan(chunk_bytes))) return false;

  // Below this size the other threads are better employed on chunks of their own.
  const std::size_t shared_bytes = chunk_bytes >= kHugeChunk ? chunk_bytes : 0;
  in_shares(cache_.workers(), shared_bytes, [&](Share share) {
    if (!route.shuffled) {
      purpose_.reading->copy_out(step.piece, share, decoded.data());
    } else if (route.target == nullptr) {
      purpose_.reading->copy_out_shuffled(step.piece, share, decoded.data());
    } else {
      const std::size_t size = format_->element_size;
      const std::size_t elements = chunk_bytes / size;
      const std::size_t first = elements * share.index / share.of;
      const std::size_t end = elements * (share.index + 1) / share.of;
      codec::unshuffle(decoded.data(), elements, size, {.first = first, .length = end - first},
                       route.target + (first * size));
    }
  });
  return true;
}

}  // namespace h5jet::cache
