#include "cache/write_behind.h"

#include <algorithm>

#include "base/stats.h"
#include "cache/batch.h"

namespace h5jet::cache {
namespace {

// So much is submitted before the writer waits for the oldest, unless more threads need more. Its encoded form can take
// as much again.
constexpr std::size_t kSubmittedBytes = 20 * kMiB;
constexpr std::size_t kSubmittedBytesAmongHoles = 32 * kMiB;
constexpr std::size_t kEncodingsPerThread = 2;
// A long queue pays only while the program is away between writes. Within one, it would just touch fresh memory.
constexpr std::size_t kSubmittedGrowth = 4 * kMiB;

// The history of finished chunks need not reach back as far as that of scanned ones.
constexpr std::size_t kHistoryDivisor = 8;

std::size_t encoding_bytes(const Array& array) {
  return Encoding::bytes_per_chunk(*array.format) + Encoding::shared_bytes(*array.format);
}

// With its share of the chunk index.
std::size_t most_disk_bytes(const Array& array) {
  constexpr std::size_t kIndexBytes = 512;
  return array.format->pipeline.max_encoded_bytes() + kIndexBytes;
}

Key key_of(const DirtyChunk& chunk) { return {.array = chunk.array->writer_serial, .chunk = chunk.chunk}; }

}  // namespace

WriteBehind::WriteBehind(Cache& cache)
    : cache_(&cache),
      finished_(cache.budget() / kHistoryDivisor),
      open_chunks_(make_lirs_policy(cache.dirty_quota().limit())) {
  cache.reserve(history_reservation_, finished_.bytes());
}

bool WriteBehind::fits(const Array& array) const {
  return BufferPool::footprint(array.chunk_bytes()) + encoding_bytes(array) <= cache_->dirty_quota().limit();
}

bool WriteBehind::has_disk_room(const Array& array) const {
  return array.storage.has_room(waiting_bytes_ + most_disk_bytes(array));
}

void WriteBehind::begin_write() { queue_limit_ = std::min(submitted_bytes_ + kSubmittedGrowth, kSubmittedBytes); }

DirtyChunk* WriteBehind::acquire(Array& array, const Piece& piece, float w0, bool& fresh) {
  DirtyChunk* chunk = array.find_dirty(piece.chunk);
  fresh = chunk == nullptr;
  if (fresh) {
    if (array.writer_serial == 0) array.writer_serial = ++last_serial_;
    auto made = std::make_unique<DirtyChunk>();
    made->bytes = BufferPool::footprint(array.chunk_bytes());
    if (!make_room(array) || !reserve(made->reservation, made->dirty_share, made->bytes)) return nullptr;
    made->array = &array;
    made->chunk = piece.chunk;
    made->order = ++last_serial_;
    made->identity = key_of(*made).hash();
    made->pass_bytes = piece.pass_bytes;
    made->dirty = true;
    dirty_arrays_.try_emplace(array.writer_serial, &array);
    chunk = array.dirty.emplace(piece.chunk, std::move(made)).first->second.get();
    waiting_bytes_ += most_disk_bytes(array);
  }
  array.inherited = false;  // a child that writes has taken the file over
  chunk->w0 = w0;
  try {
    if (chunk->open) {
      open_chunks_->use(*chunk, piece.bytes);
    } else {
      open(*chunk, piece.bytes);
    }
  } catch (...) {
    if (fresh) forget(*chunk);
    throw;
  }
  if (chunk->encoding != nullptr) chunk->encoding->withdraw(*chunk);
  chunk->in_use = true;
  return chunk;
}

void WriteBehind::release(DirtyChunk& chunk, const Piece& piece) {
  chunk.in_use = false;
  chunk.written_bytes += piece.bytes;
  if (chunk.rewritten || chunk.written_bytes < chunk.pass_bytes) return;
  chunk.rewritten = finished_.note(key_of(chunk));
  if (!chunk.rewritten) submit(chunk);
}

void WriteBehind::forget(DirtyChunk& chunk) noexcept {
  if (chunk.encoding != nullptr) chunk.encoding->withdraw(chunk);
  close(chunk);
  waiting_bytes_ -= most_disk_bytes(*chunk.array);
  const ChunkId id = chunk.chunk;
  Array& array = *chunk.array;
  array.dirty.erase(id);
  if (array.dirty.empty()) dirty_arrays_.erase(array.writer_serial);
}

void WriteBehind::open(DirtyChunk& chunk, std::size_t used_bytes) {
  open_chunks_->admit(chunk, used_bytes);
  chunk.open = true;
  open_bytes_ += chunk.bytes;
}

void WriteBehind::close(DirtyChunk& chunk) noexcept {
  if (!std::exchange(chunk.open, false)) return;
  open_chunks_->remove(chunk);
  open_bytes_ -= chunk.bytes;
}

// Open chunks leave room for some encodings, so that a writer that does not fit still encodes in parallel.
bool WriteBehind::make_room(const Array& array) {
  const std::size_t limit = cache_->dirty_quota().limit();
  const std::size_t bytes = BufferPool::footprint(array.chunk_bytes());
  const std::size_t each = std::max(bytes + encoding_bytes(array), kTaskBytes);
  const std::size_t parallel = std::min(2 * each * cache_->workers().threads(), limit / 2);
  const std::size_t headroom = std::max(std::min(parallel, limit - bytes), encoding_bytes(array));
  while (open_bytes_ + bytes + headroom > limit) {
    if (!submit_victim()) return open_bytes_ + bytes + encoding_bytes(array) <= limit;
  }
  return true;
}

bool WriteBehind::submit_victim() {
  const auto idle = [](const Resident& chunk) { return !static_cast<const DirtyChunk&>(chunk).in_use; };
  auto* victim = static_cast<DirtyChunk*>(open_chunks_->victim(idle));
  if (victim != nullptr) submit(*victim);
  return victim != nullptr;
}

bool WriteBehind::reserve(Reservation& reservation, Reservation& dirty_share, std::size_t bytes) {
  for (;;) {
    Reservation share;
    if (share.grow(cache_->dirty_quota(), bytes) && cache_->reserve(reservation, bytes)) {
      dirty_share.absorb(std::move(share));
      return true;
    }
    if (!commit_oldest()) return false;
  }
}

void WriteBehind::submit(DirtyChunk& chunk) {
  close(chunk);
  Array& array = *chunk.array;
  const Format& format = *array.format;
  const auto newest = [this]() -> Encoding& { return encodings_.rbegin()->second; };
  const auto joinable = [&] { return !encodings_.empty() && !newest().started && newest().array == &array; };
  Reservation reservation;
  Reservation dirty_share;
  if (!reserve(reservation, dirty_share, Encoding::bytes_per_chunk(format)) ||
      (!joinable() && !reserve(reservation, dirty_share, Encoding::shared_bytes(format)))) {
    store(chunk);  // with no room to encode it, HDF5 does
    return;
  }
  if (!joinable()) {
    if (!encodings_.empty()) newest().start(*cache_);
    array.encodings.reserve(array.encodings.size() + 1);
    encodings_[++last_serial_].array = &array;
    array.encodings.push_back(last_serial_);
  }
  Encoding& encoding = newest();
  encoding.chunks.push_back(&chunk);
  chunk.encoding = &encoding;
  encoding.reservation.absorb(std::move(reservation));
  encoding.dirty_share.absorb(std::move(dirty_share));
  encoding.data_bytes += chunk.bytes;
  submitted_bytes_ += chunk.bytes;
  if (encoding.data_bytes >= kTaskBytes) encoding.start(*cache_);

  const std::size_t busy = kEncodingsPerThread * cache_->workers().threads();
  // Holes are filled best by ordering many commits at once.
  const std::size_t limit = array.storage.reuses_holes() ? kSubmittedBytesAmongHoles : queue_limit_;
  while (submitted_bytes_ > limit && encodings_.size() > busy) commit_oldest();
}

void WriteBehind::submit(Array& array) noexcept {
  array.inherited = false;
  try {
    std::vector<std::pair<std::uint64_t, ChunkId>> waiting;
    for (const auto& [id, chunk] : array.dirty) {
      if (chunk->encoding == nullptr) waiting.emplace_back(chunk->order, id);
    }
    std::ranges::sort(waiting);
    for (const auto& [order, id] : waiting) {
      DirtyChunk* chunk = array.find_dirty(id);
      if (array.setback) break;
      if (chunk != nullptr && chunk->encoding == nullptr) submit(*chunk);
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `commit` stores the rest unencoded
  }
}

void WriteBehind::commit(Array& array) noexcept {
  const bool kept_finished = std::exchange(keeps_finished_, true);
  try {
    if (array.setback) {
      // Alone, because nothing else of the array can be stored before it.
      DirtyChunk& chunk = *array.find_dirty(array.setback->chunk);
      array.setback->retrying = true;
      if (chunk.encoding == nullptr) submit(chunk);
      commit_submitted(array);
    }
    submit(array);
    commit_submitted(array);
  } catch (const std::bad_alloc&) {
    set_aside(array);
    if (array.setback) store(*array.find_dirty(array.setback->chunk));
  }
  while (!array.dirty.empty() && !array.setback) store(*array.dirty.begin()->second);
  keeps_finished_ = kept_finished;
}

void WriteBehind::commit_all_but(Array& array, std::size_t kept) noexcept {
  if (array.dirty.size() <= kept) return;
  try {
    std::vector<std::pair<std::uint64_t, ChunkId>> by_age;
    by_age.reserve(array.dirty.size());
    for (const auto& [id, chunk] : array.dirty) by_age.emplace_back(chunk->order, id);
    std::ranges::sort(by_age);
    for (const auto& [order, id] : std::span(by_age).last(kept)) {
      if (DirtyChunk& chunk = *array.find_dirty(id); chunk.encoding != nullptr) chunk.encoding->withdraw(chunk);
    }
    for (const auto& [order, id] : std::span(by_age).first(by_age.size() - kept)) {
      DirtyChunk* chunk = array.find_dirty(id);
      if (chunk != nullptr && chunk->encoding == nullptr && !array.setback) submit(*chunk);
    }
    commit_submitted(array);
  } catch (const std::bad_alloc&) {
    commit(array);
  }
}

void WriteBehind::commit_submitted(Array& array) {
  if (array.storage.reuses_holes() && !array.setback) store_by_replaced_size(array);
  while (!array.encodings.empty()) commit_next(array);
}

// HDF5 cuts a chunk's new place from any hole that it has just made, however well an older hole would fit. Freeing the
// small places first sends most chunks to the older holes, and leaves the large new ones whole.
void WriteBehind::store_by_replaced_size(Array& array) {
  std::vector<std::pair<std::size_t, DirtyChunk*>> waiting;
  for (const std::uint64_t serial : array.encodings) {
    for (DirtyChunk* chunk : encodings_.at(serial).chunks) waiting.emplace_back(0, chunk);
  }
  for (auto& [size, chunk] : waiting) size = array.storage.replaced_size(chunk->chunk);
  std::ranges::stable_sort(waiting, {}, &std::pair<std::size_t, DirtyChunk*>::first);
  for (const auto& [size, chunk] : waiting) {
    chunk->encoding->finish(*cache_);
    store(*chunk);
  }
}

bool WriteBehind::commit_oldest() {
  if (encodings_.empty()) return false;
  commit_next(*encodings_.begin()->second.array);
  return true;
}

void WriteBehind::commit_next(Array& array) {
  // Taken out first, since a file driver may call back into HDF5.
  const auto taken = encodings_.extract(array.encodings.front());
  array.encodings.erase(array.encodings.begin());
  Encoding& encoding = taken.mapped();
  submitted_bytes_ -= encoding.data_bytes;
  encoding.finish(*cache_);
  while (!encoding.chunks.empty()) store(*encoding.chunks.front());
}

void WriteBehind::store(DirtyChunk& chunk) noexcept {
  Array& array = *chunk.array;
  const bool may_try = !array.setback || (array.setback->retrying && array.setback->chunk == chunk.chunk);
  if (may_try) {
    if (cache_->buffers().take_failure()) cache_->relieve();  // HDF5 is about to need memory too
    const ConstBytes encoded = chunk.encoded.bytes().first(chunk.encoded_size.value_or(0));
    if (array.storage.commit(chunk.chunk, chunk.data.bytes(), encoded, chunk.unmasked)) {
      chunk.unmasked &= !encoded.empty();  // HDF5 may have skipped an optional filter
      count(Counter::flushes);
      array.setback.reset();
      retire(chunk);
      return;
    }
    count(Counter::commit_failures);
    chunk.unmasked = false;
    array.setback = Setback{.chunk = chunk.chunk};
  }
  if (chunk.encoding != nullptr) chunk.encoding->withdraw(chunk);
}

void WriteBehind::retire(DirtyChunk& chunk) noexcept {
  const Array& array = *chunk.array;
  try {
    // A chunk that a forked child inherited is in the budget of the parent's cache.
    if (array.keeps_chunks && (keeps_finished_ || chunk.worth_keeping()) && chunk.reservation.bytes() > 0) {
      const Cache::Use first{.used_bytes = std::max<std::size_t>(chunk.written_bytes, 1),
                             .pass_bytes = chunk.pass_bytes,
                             .w0 = chunk.w0,
                             .proven = chunk.rewritten};
      if (const Pin entry =
              cache_->insert(array.key(chunk.chunk), std::move(chunk.data), std::move(chunk.reservation), first)) {
        const std::size_t size = chunk.encoded_size.value_or(0);
        if (size > 0) entry->digest = array.format->pipeline.digest(chunk.encoded.bytes().first(size), 0);
        entry->epoch = array.epoch;
        entry->unmasked = chunk.unmasked;
      }
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the file has it
  }
  forget(chunk);
}

void WriteBehind::continue_in_child(Cache& cache) noexcept {
  for (const auto& [serial, array] : dirty_arrays_) {
    set_aside(*array);
    array->inherited = true;
    for (const auto& [id, chunk] : array->dirty) chunk->reservation = {};
  }
  cache_ = &cache;
}

void WriteBehind::set_aside(Array& array) noexcept {
  for (const auto& [id, chunk] : array.dirty) {
    if (chunk->encoding != nullptr) chunk->encoding->withdraw(*chunk);
    close(*chunk);
  }
  for (const std::uint64_t serial : array.encodings) submitted_bytes_ -= encodings_.extract(serial).mapped().data_bytes;
  array.encodings.clear();
}

void WriteBehind::discard(Array& array) noexcept {
  set_aside(array);
  waiting_bytes_ -= array.dirty.size() * most_disk_bytes(array);
  array.dirty.clear();
  dirty_arrays_.erase(array.writer_serial);
  array.setback.reset();
}

}  // namespace h5jet::cache
