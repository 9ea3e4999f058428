#include "cache/read.h"

#include "cache/batch_queue.h"
#include "cache/scratch.h"

namespace h5jet::cache {
namespace {

Cache::Use use_of(const Piece& piece, float w0) {
  return {.used_bytes = piece.bytes, .pass_bytes = piece.pass_bytes, .w0 = w0};
}

class Reader {
 public:
  Reader(Cache& cache, Array& array, const Reading& reading, float w0)
      : cache_(cache), array_(array), reading_(reading), w0_(w0), queue_(cache, array, {.reading = &reading}) {}

  std::optional<Reason> run();

 private:
  // Gives Reason::budget if it is worth another try with more room.
  std::optional<Reason> add_piece(std::size_t index, const Piece& piece, bool may_keep);
  std::optional<Reason> add_miss(Step step, const Piece& piece, Hold hold, bool may_keep);
  std::optional<Reason> add(Step step, ChunkId chunk, Hold hold, std::uint64_t& tally);
  std::optional<Reason> have_hdf5_decode(const Piece& piece, const StoredChunk& stored, Hold& hold);
  bool is_scanned(const Piece& piece);
  Pin insert(const Piece& piece, std::size_t bytes) {
    return cache_.insert(array_.key(piece.chunk), bytes, use_of(piece, w0_));
  }

  Cache& cache_;
  Array& array_;
  const Reading& reading_;
  float w0_;
  std::optional<bool> scanned_;  // of the present piece, so that a second try is not a second use
  std::uint64_t hits_ = 0;
  std::uint64_t misses_ = 0;
  std::uint64_t inits_ = 0;
  BatchQueue queue_;
};

std::optional<Reason> Reader::run() {
  for (std::size_t index = 0; index < reading_.size() && !queue_.failed(); ++index) {
    const Piece piece = reading_.piece(index);
    scanned_.reset();
    std::optional<Reason> refusal = add_piece(index, piece, true);
    while (refusal == Reason::budget && queue_.retire_oldest()) refusal = add_piece(index, piece, true);
    if (refusal == Reason::budget) refusal = add_piece(index, piece, false);
    if (refusal) return refusal;
  }
  if (!queue_.drain()) return Reason::bad_chunk;
  count(Counter::hits, hits_);
  count(Counter::misses, misses_);
  count(Counter::inits, inits_);
  return std::nullopt;
}

// A chunk that is read whole is kept only on its second use, so that one scan does not flush the cache.
bool Reader::is_scanned(const Piece& piece) {
  if (!scanned_) scanned_ = !array_.keeps_chunks || (piece.whole && !cache_.note_pass(array_.key(piece.chunk)));
  return *scanned_;
}

std::optional<Reason> Reader::add_piece(std::size_t index, const Piece& piece, bool may_keep) {
  Step step{.piece = index, .copy_bytes = piece.bytes};
  if (const DirtyChunk* dirty = array_.find_dirty(piece.chunk)) {
    step.chunk = dirty->data.data();
    return add(std::move(step), piece.chunk, {}, hits_);
  }
  bool busy = false;
  Hold hold{.pin = find_loaded(cache_, array_, piece.chunk, busy)};
  const bool read_ahead = hold.pin && std::exchange(hold.pin->unused_read_ahead, {}).bytes() > 0;
  if (read_ahead) {
    count(Counter::read_ahead_used);
    ++array_.read_ahead_used;
  }
  if (read_ahead || !hold.pin) ++array_.first_reads;
  if (!hold.pin || hold.pin->epoch != array_.epoch) {
    return add_miss(std::move(step), piece, std::move(hold), may_keep && !busy);
  }

  Entry& entry = *hold.pin;
  hold.then_drop = read_ahead && is_scanned(piece);
  cache_.use(entry, use_of(piece, w0_));
  if (entry.data.size() > 0) {
    step.chunk = entry.data.data();
  } else if (reading_.can_fill()) {
    step.origin = Origin::kFill;
  } else {
    return Reason::fill;
  }
  return add(std::move(step), piece.chunk, std::move(hold), read_ahead ? misses_ : hits_);
}

std::optional<Reason> Reader::add_miss(Step step, const Piece& piece, Hold hold, bool may_keep) {
  const std::optional<StoredChunk> stored = array_.storage.locate(piece.chunk, reading_.size() - step.piece - 1);
  if (!stored) return Reason::bad_chunk;
  const std::size_t bytes = stored->size == 0 ? 0 : array_.chunk_bytes();
  if (hold.pin && (!may_keep || bytes == 0 || hold.pin->data.size() != bytes)) cache_.drop(std::move(hold.pin));
  if (hold.pin) cache_.use(*hold.pin, use_of(piece, w0_));

  if (bytes == 0) {
    if (!reading_.can_fill()) return Reason::fill;
    if (may_keep && array_.keeps_chunks && !piece.whole) {
      if (const Pin absent = insert(piece, 0)) absent->epoch = array_.epoch;
    }
    step.origin = Origin::kFill;
    return add(std::move(step), piece.chunk, {}, inits_);
  }

  const bool foreign = !array_.format->pipeline.can_decode();
  if (!hold.pin && may_keep && (!is_scanned(piece) || foreign)) {
    hold = {.pin = insert(piece, bytes), .then_drop = is_scanned(piece)};
    if (!hold.pin) return Reason::budget;
  }
  if (hold.pin) step.chunk = hold.pin->data.data();
  if (foreign) {
    if (const std::optional<Reason> refusal = have_hdf5_decode(piece, *stored, hold)) return refusal;
  } else {
    step.origin = Origin::kStored;
    step.stored = *stored;
    step.entry = hold.pin.get();
  }
  return add(std::move(step), piece.chunk, std::move(hold), misses_);
}

std::optional<Reason> Reader::have_hdf5_decode(const Piece& piece, const StoredChunk& stored, Hold& hold) {
  if (!hold.pin) return Reason::budget;
  Entry& entry = *hold.pin;
  std::optional<codec::Digest> digest;
  if (!hold.then_drop) {
    const Scratch bytes(cache_, stored.size);
    std::uint32_t mask = 0;
    if (!bytes) return Reason::budget;
    if (!array_.storage.fetch(piece.chunk, bytes.bytes(), mask)) return Reason::bad_chunk;
    // HDF5 gives only what is inside the extent, which the stored bytes do not decide.
    if (piece.pass_bytes == entry.data.size()) digest = array_.format->pipeline.digest(bytes.bytes(), mask);
  }
  if (digest && entry.digest == digest) {
    count(Counter::revalidations);
  } else {
    entry.digest.reset();
    entry.epoch = 0;
    if (!array_.storage.decode(piece.chunk, entry.data.bytes())) return Reason::bad_chunk;
    entry.digest = digest;
  }
  entry.epoch = array_.epoch;
  return std::nullopt;
}

std::optional<Reason> Reader::add(Step step, ChunkId chunk, Hold hold, std::uint64_t& tally) {
  const Batch::Added added = queue_.add(std::move(step), chunk, hold);
  if (added == Batch::Added::kYes) {
    ++tally;
    return std::nullopt;
  }
  return added == Batch::Added::kNoRoom ? Reason::budget : Reason::bad_chunk;
}

bool read_from_memory(Cache& cache, Array& array, const Reading& reading, float w0) {
  const Piece piece = reading.piece(0);
  std::byte* chunk = nullptr;
  Pin entry;
  if (const DirtyChunk* dirty = array.find_dirty(piece.chunk)) {
    chunk = dirty->data.data();
  } else {
    entry = cache.find(array.key(piece.chunk));
    if (!entry || entry->loading || entry->epoch != array.epoch || entry->unused_read_ahead.bytes() > 0) return false;
    if (entry->data.size() > 0) chunk = entry->data.data();
    if (chunk == nullptr && !reading.can_fill()) return false;
    cache.use(*entry, use_of(piece, w0));
  }
  if (chunk == nullptr) {
    reading.fill_out(0);
  } else {
    copy_piece(cache.workers(), {.reading = &reading}, 0, piece.bytes, chunk);
  }
  count(Counter::hits);
  return true;
}

}  // namespace

Pin find_loaded(Cache& cache, Array& array, ChunkId chunk, bool& busy) {
  Pin entry = cache.find(array.key(chunk), busy);
  if (entry && entry->loading) std::exchange(entry->loading, nullptr)->finish();
  return entry;
}

std::optional<Reason> read(Cache& cache, Array& array, const Reading& reading, float w0) {
  if (reading.size() == 1 && read_from_memory(cache, array, reading, w0)) return std::nullopt;
  return Reader(cache, array, reading, w0).run();
}

}  // namespace h5jet::cache
