#include "engine/write/write_behind.h"

#include <algorithm>
#include <cassert>

#include "base/stats.h"

namespace h5jet::engine {
namespace {

// So much is submitted before the writer waits for the oldest, unless more threads need more. Its encoded form can take
// as much again.
constexpr std::size_t kSubmittedBytes = 20 * kMiB;
constexpr std::size_t kSubmittedBytesAmongHoles = 32 * kMiB;
constexpr std::size_t kEncodeJobsPerThread = 2;
// A long queue pays only while the program is away between writes. Within one, it would just touch fresh memory.
constexpr std::size_t kSubmittedGrowth = 4 * kMiB;

// The history of finished chunks need not reach back as far as that of scanned ones.
constexpr std::size_t kHistoryDivisor = 8;

std::size_t dirty_footprint(const Array& array) { return cache::BufferPool::footprint(array.chunk_bytes()); }

std::size_t encoding_footprint(const Array& array) {
  return EncodeJob::bytes_per_chunk(array.format()) + EncodeJob::shared_bytes(array.format());
}

// With its share of the chunk index.
std::size_t most_disk_bytes(const Array& array) {
  constexpr std::size_t kIndexBytes = 512;
  return array.format().pipeline.max_encoded_bytes() + kIndexBytes;
}

}  // namespace

WriteBehind::WriteBehind(Runtime& runtime)
    : runtime_(&runtime),
      finished_(runtime.cache().budget() / kHistoryDivisor),
      open_chunks_(cache::make_lirs_policy(runtime.cache().dirty_quota().limit())) {
  runtime.cache().reserve(history_reservation_, finished_.bytes());
}

bool WriteBehind::fits(const Array& array) const {
  return dirty_footprint(array) + encoding_footprint(array) <= runtime_->cache().dirty_quota().limit();
}

bool WriteBehind::has_disk_room(const Array& array) const {
  return array.sink().has_room(waiting_bytes_ + most_disk_bytes(array));
}

void WriteBehind::begin_write() { submitted_limit_ = std::min(submitted_bytes_ + kSubmittedGrowth, kSubmittedBytes); }

DirtyChunk* WriteBehind::acquire(Array& array, const Piece& piece, float w0) {
  DirtyChunk* const existing = array.dirty().find(piece.chunk);
  DirtyChunk* const chunk = existing != nullptr ? existing : make_chunk(array, piece);
  if (chunk == nullptr) return nullptr;
  const bool was_in_order = chunk->is_in_order();
  if (!was_in_order) park(*chunk);
  try {
    chunk->begin_write(*open_chunks_, piece, w0);
  } catch (...) {
    if (existing == nullptr) forget(*chunk);
    throw;
  }
  if (!was_in_order) open_bytes_ += chunk->footprint();
  return chunk;
}

DirtyChunk* WriteBehind::make_chunk(Array& array, const Piece& piece) {
  DirtyChunks& dirty = array.dirty();
  if (dirty.serial_ == 0) dirty.serial_ = ++last_serial_;
  DirtyReservation reservation;
  if (!make_room(array) || !reserve(reservation, dirty_footprint(array))) return nullptr;
  const cache::Key history_key{.array = dirty.serial_, .chunk = piece.chunk};
  auto made = std::make_unique<DirtyChunk>(array, history_key, ++last_serial_, piece, std::move(reservation));
  DirtyChunk* chunk = dirty.chunks_.emplace(piece.chunk, std::move(made)).first->second.get();
  waiting_bytes_ += most_disk_bytes(array);
  try {
    dirty_arrays_.try_emplace(dirty.serial_, &array);
  } catch (...) {
    forget(*chunk);
    throw;
  }
  return chunk;
}

void WriteBehind::release(DirtyChunk& chunk, std::size_t written_bytes) {
  chunk.end_write(written_bytes);
  if (chunk.is_newly_finished(finished_)) submit(chunk);
}

void WriteBehind::forget(DirtyChunk& chunk) noexcept {
  park(chunk);
  DirtyChunks& dirty = chunk.array().dirty();
  assert(dirty.failed_write_ != chunk.id());
  waiting_bytes_ -= most_disk_bytes(chunk.array());
  dirty.chunks_.erase(ChunkId{chunk.id()});
  if (dirty.empty()) dirty_arrays_.erase(dirty.serial_);
  assert(!empty() || (waiting_bytes_ == 0 && open_bytes_ == 0));
}

void WriteBehind::park(DirtyChunk& chunk) noexcept {
  if (chunk.state() == DirtyChunk::State::kSubmitted) {
    chunk.job()->withdraw(chunk);
  } else if (chunk.is_in_order()) {
    chunk.leave_order(*open_chunks_);
    open_bytes_ -= chunk.footprint();
  }
}

void WriteBehind::park_all(Array& array) noexcept {
  DirtyChunks& dirty = array.dirty();
  for (const auto& [id, chunk] : dirty.chunks_) park(*chunk);
  for (const std::uint64_t serial : dirty.jobs_) submitted_bytes_ -= jobs_.extract(serial).mapped().added_bytes();
  dirty.jobs_.clear();
}

// Open chunks leave room for some encode jobs, so that a writer that does not fit still encodes in parallel.
bool WriteBehind::make_room(const Array& array) {
  const std::size_t limit = runtime_->cache().dirty_quota().limit();
  const std::size_t bytes = dirty_footprint(array);
  const std::size_t each = std::max(bytes + encoding_footprint(array), kTaskBytes);
  const std::size_t parallel = std::min(2 * each * runtime_->cpu_workers().threads(), limit / 2);
  const std::size_t headroom = std::max(std::min(parallel, limit - bytes), encoding_footprint(array));
  while (open_bytes_ + bytes + headroom > limit) {
    if (!submit_victim()) return open_bytes_ + bytes + encoding_footprint(array) <= limit;
  }
  return true;
}

bool WriteBehind::reserve(DirtyReservation& reservation, std::size_t bytes) {
  cache::Cache& cache = runtime_->cache();
  for (;;) {
    cache::Reservation quota;
    if (quota.grow(cache.dirty_quota(), bytes) && cache.reserve(reservation.budget, bytes)) {
      reservation.quota.absorb(std::move(quota));
      return true;
    }
    if (!commit_oldest_job()) return false;
  }
}

bool WriteBehind::submit_victim() {
  const auto is_open = [](const cache::Resident& chunk) {
    return DirtyChunk::of(chunk).state() == DirtyChunk::State::kOpen;
  };
  const cache::Resident* victim = open_chunks_->victim(is_open);
  if (victim != nullptr) submit(DirtyChunk::of(*victim));
  return victim != nullptr;
}

void WriteBehind::submit(DirtyChunk& chunk) {
  assert(chunk.state() != DirtyChunk::State::kSubmitted);
  park(chunk);
  Array& array = chunk.array();
  const auto newest = [this]() -> EncodeJob& { return jobs_.rbegin()->second; };
  const auto joinable = [&] { return !jobs_.empty() && !newest().has_started() && &newest().array() == &array; };
  DirtyReservation reservation;
  if (!reserve(reservation, EncodeJob::bytes_per_chunk(array.format())) ||
      (!joinable() && !reserve(reservation, EncodeJob::shared_bytes(array.format())))) {
    store(chunk);  // with no room to encode it, the sink does
    return;
  }
  if (!joinable()) {
    if (!jobs_.empty()) newest().start();
    array.dirty().jobs_.reserve(array.dirty().jobs_.size() + 1);
    jobs_.try_emplace(++last_serial_, *runtime_, array);
    array.dirty().jobs_.push_back(last_serial_);
  }
  newest().add(chunk, std::move(reservation));
  submitted_bytes_ += chunk.footprint();
  if (newest().added_bytes() >= kTaskBytes) newest().start();

  const std::size_t busy = kEncodeJobsPerThread * runtime_->cpu_workers().threads();
  // Holes are filled best by ordering many commits at once.
  const std::size_t limit = array.sink().reuses_holes() ? kSubmittedBytesAmongHoles : submitted_limit_;
  while (submitted_bytes_ > limit && jobs_.size() > busy) commit_oldest_job();
}

bool WriteBehind::submit_all(Array& array, std::size_t spared) noexcept {
  const DirtyChunks& dirty = array.dirty();
  try {
    std::vector<std::pair<std::uint64_t, ChunkId>> by_age;
    for (const auto& [id, chunk] : dirty.chunks_) {
      if (spared > 0 || chunk->state() != DirtyChunk::State::kSubmitted) by_age.emplace_back(chunk->order(), id);
    }
    std::ranges::sort(by_age);
    for (; spared > 0 && !by_age.empty(); --spared, by_age.pop_back()) {
      if (DirtyChunk& chunk = *dirty.find(by_age.back().second); !chunk.is_in_order()) park(chunk);
    }
    for (const auto& [order, id] : by_age) {
      if (dirty.failed_write_) break;
      DirtyChunk* chunk = dirty.find(id);
      if (chunk != nullptr && chunk->state() != DirtyChunk::State::kSubmitted) submit(*chunk);
    }
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void WriteBehind::commit_all_but(Array& array, std::size_t kept) noexcept {
  if (array.dirty().size() <= kept) return;
  try {
    submit_all(array, kept) ? commit_submitted(array) : commit(array);
  } catch (const std::bad_alloc&) {
    commit(array);
  }
}

void WriteBehind::commit(Array& array) noexcept {
  ThreadRules::assert_calling_thread();
  DirtyChunks& dirty = array.dirty();
  const bool kept_finished = std::exchange(keeps_finished_, true);
  try {
    if (dirty.failed_write_) {
      // Alone, because nothing else of the array can be stored before it.
      DirtyChunk& chunk = *dirty.find(*dirty.failed_write_);
      dirty.retrying_ = true;
      if (chunk.state() != DirtyChunk::State::kSubmitted) submit(chunk);
      commit_submitted(array);
    }
    submit_all(array);
    commit_submitted(array);
  } catch (const std::bad_alloc&) {
    park_all(array);
    if (dirty.failed_write_) store(*dirty.find(*dirty.failed_write_));
  }
  while (!dirty.empty() && !dirty.failed_write_) store(*dirty.chunks_.begin()->second);
  keeps_finished_ = kept_finished;
}

void WriteBehind::commit_submitted(Array& array) {
  if (array.sink().reuses_holes() && !array.dirty().failed_write_) store_by_replaced_size(array);
  while (!array.dirty().jobs_.empty()) commit_next_job(array);
}

// HDF5 cuts a chunk's new place from any hole that it has just made, however well an older hole would fit. Freeing the
// small places first sends most chunks to the older holes, and leaves the large new ones whole.
void WriteBehind::store_by_replaced_size(Array& array) {
  std::vector<std::pair<std::size_t, DirtyChunk*>> waiting;
  for (const std::uint64_t serial : array.dirty().jobs_) {
    for (DirtyChunk* chunk : jobs_.at(serial).chunks()) waiting.emplace_back(0, chunk);
  }
  for (auto& [size, chunk] : waiting) size = array.sink().replaced_size(chunk->id());
  std::ranges::stable_sort(waiting, {}, &std::pair<std::size_t, DirtyChunk*>::first);
  for (const auto& [size, chunk] : waiting) {
    chunk->job()->finish();
    store(*chunk);
  }
}

bool WriteBehind::commit_oldest_job() {
  if (jobs_.empty()) return false;
  commit_next_job(jobs_.begin()->second.array());
  return true;
}

void WriteBehind::commit_next_job(Array& array) noexcept {
  std::vector<std::uint64_t>& serials = array.dirty().jobs_;
  // Taken out first, since a file driver may call back into HDF5.
  const auto taken = jobs_.extract(serials.front());
  serials.erase(serials.begin());
  EncodeJob& job = taken.mapped();
  submitted_bytes_ -= job.added_bytes();
  job.finish();
  while (!job.chunks().empty()) store(*job.chunks().front());
}

void WriteBehind::store(DirtyChunk& chunk) noexcept {
  DirtyChunks& dirty = chunk.array().dirty();
  cache::Cache& cache = runtime_->cache();
  if (!dirty.failed_write_ || (dirty.retrying_ && dirty.failed_write_ == chunk.id())) {
    dirty.retrying_ = false;
    if (cache.buffers().take_failure()) cache.relieve();  // HDF5 is about to need memory too
    if (chunk.store()) {
      count(Counter::flushes);
      dirty.failed_write_.reset();
      if (keeps_finished_ || chunk.is_worth_keeping()) chunk.move_to(cache);
      forget(chunk);
      return;
    }
    count(Counter::commit_failures);
    dirty.failed_write_ = chunk.id();
  }
  park(chunk);
}

void WriteBehind::continue_in_child(Runtime& runtime) noexcept {
  for (const auto& [serial, array] : dirty_arrays_) {
    park_all(*array);
    for (const auto& [id, chunk] : array->dirty().chunks_) chunk->leave_budget();
  }
  // What is left are jobs whose chunks were all withdrawn.
  while (!jobs_.empty()) park_all(jobs_.begin()->second.array());
  runtime_ = &runtime;
}

void WriteBehind::discard(Array& array) noexcept {
  DirtyChunks& dirty = array.dirty();
  park_all(array);
  dirty.failed_write_.reset();
  while (!dirty.empty()) forget(*dirty.chunks_.begin()->second);
}

}  // namespace h5jet::engine
