#include "engine/write/dirty_chunk.h"

#include <cassert>
#include <cstdlib>

#include "engine/array.h"

namespace h5jet::engine {

DirtyChunk::DirtyChunk(Array& array, const cache::Key& history_key, std::uint64_t order, const Piece& first,
                       DirtyReservation reservation)
    : Resident{.identity = history_key.hash(),
               .bytes = reservation.budget.bytes(),
               .pass_bytes = first.pass_bytes,
               .dirty = true},
      array_(array),
      history_key_(history_key),
      order_(order),
      reservation_(std::move(reservation)) {}

DirtyChunk& DirtyChunk::of(const Resident& resident) {
  if (!resident.dirty) std::abort();
  return const_cast<DirtyChunk&>(static_cast<const DirtyChunk&>(resident));
}

void DirtyChunk::begin_write(cache::Policy& open_chunks, const Piece& piece, float weight) {
  assert(state_ != State::kSubmitted);
  w0 = weight;
  is_in_order() ? open_chunks.use(*this, piece.bytes) : open_chunks.admit(*this, piece.bytes);
  state_ = State::kInUse;
}

void DirtyChunk::end_write(std::size_t written_bytes) noexcept {
  if (state_ == State::kInUse) state_ = State::kOpen;
  written_bytes_ += written_bytes;
}

bool DirtyChunk::is_newly_finished(cache::History& finished) noexcept {
  if (rewritten_ || written_bytes_ < pass_bytes) return false;
  rewritten_ = finished.note(history_key_);
  return !rewritten_;
}

void DirtyChunk::leave_order(cache::Policy& open_chunks) noexcept {
  assert(is_in_order());
  open_chunks.remove(*this);
  state_ = State::kParked;
}

void DirtyChunk::join(EncodeJob& job) noexcept {
  assert(state_ == State::kParked && !encoded_size_);
  state_ = State::kSubmitted;
  job_ = &job;
}

void DirtyChunk::leave_job() noexcept {
  assert(state_ == State::kSubmitted);
  state_ = State::kParked;
  job_ = nullptr;
  encoded_size_.reset();
  encoded_ = {};
}

void DirtyChunk::encode(cache::BufferPool& buffers, cache::Buffer& scratch) noexcept {
  assert(state_ == State::kSubmitted);
  if (encoded_size_) return;
  const codec::Pipeline& pipeline = array_.format().pipeline;
  if (!scratch) scratch = buffers.allocate(pipeline.encode_scratch_bytes());
  encoded_ = buffers.allocate(pipeline.max_encoded_bytes());
  encoded_size_ =
      scratch && encoded_ ? pipeline.encode(content_.bytes(), encoded_.bytes(), scratch.bytes()).value_or(0) : 0;
}

bool DirtyChunk::store() noexcept {
  ThreadRules::assert_calling_thread();
  assert(content_.bytes().size() == array_.chunk_bytes());
  const bool stored = array_.sink().commit(id(), content_.bytes(), encoded(), content_.has_clear_mask());
  // HDF5 may have skipped an optional filter, if it did the encoding.
  content_.set_source(std::nullopt, stored && content_.has_clear_mask() && !encoded().empty());
  return stored;
}

void DirtyChunk::move_to(cache::Cache& cache) noexcept {
  if (!array_.keeps_chunks() || reservation_.budget.bytes() == 0) return;
  if (!encoded().empty()) content_.set_source(array_.format().pipeline.digest(encoded(), 0), content_.has_clear_mask());
  const cache::Cache::Use first{
      .used_bytes = std::max<std::size_t>(written_bytes_, 1), .pass_bytes = pass_bytes, .w0 = w0, .proven = rewritten_};
  try {
    const cache::Pin entry = cache.insert(array_.key(id()), std::move(content_), std::move(reservation_.budget), first);
    if (entry) entry->mark_current(array_.epoch());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the file has it
  }
}

}  // namespace h5jet::engine
