#include "cache/write.h"

#include <algorithm>

#include "cache/batch_queue.h"
#include "cache/read.h"

namespace h5jet::cache {
namespace {

// A long write goes in waves of this much for each thread, so that the encoders start early on data still in cache.
constexpr std::size_t kWaveBytes = kMiB;
// Every search for a chunk to preempt steps over those of the wave.
constexpr std::size_t kMostWaveChunks = 1024;

class Writer {
 public:
  Writer(WriteBehind& write_behind, Array& array, const Writing& writing, float w0)
      : write_behind_(write_behind), cache_(write_behind.cache()), array_(array), writing_(writing), w0_(w0) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  std::optional<Reason> run();

 private:
  struct Claim {
    DirtyChunk* chunk;
    Piece piece;
    bool fresh;
  };

  std::optional<Reason> add_piece(std::size_t index, const Piece& piece);
  std::optional<Reason> prepare(const Claim& claim, Step& step);
  bool end_wave();

  WriteBehind& write_behind_;
  Cache& cache_;
  Array& array_;
  const Writing& writing_;
  float w0_;
  std::vector<Claim> wave_;
  std::optional<BatchQueue> queue_;
};

// A wave that did not end: its fresh chunks may be only half loaded, and the file still has what they held.
Writer::~Writer() {
  queue_.reset();
  for (const Claim& claim : wave_) {
    if (claim.chunk == nullptr) continue;
    claim.chunk->in_use = false;
    if (claim.fresh) write_behind_.forget(*claim.chunk);
  }
}

std::optional<Reason> Writer::run() {
  const std::size_t per_thread = std::max<std::size_t>(kWaveBytes / array_.chunk_bytes(), 1);
  const std::size_t wave_chunks = std::min(cache_.workers().threads() * per_thread, kMostWaveChunks);
  wave_.reserve(std::min(wave_chunks, writing_.size()));
  for (std::size_t index = 0; index < writing_.size(); ++index) {
    if (wave_.size() == wave_chunks && !end_wave()) return Reason::bad_chunk;
    const Piece piece = writing_.piece(index);
    std::optional<Reason> refusal = add_piece(index, piece);
    if (refusal == Reason::budget && !wave_.empty()) {
      refusal = end_wave() ? add_piece(index, piece) : Reason::bad_chunk;
    }
    if (refusal) return refusal;
  }
  return end_wave() ? std::nullopt : std::optional(Reason::bad_chunk);
}

std::optional<Reason> Writer::add_piece(std::size_t index, const Piece& piece) {
  if (!queue_) queue_.emplace(cache_, array_, Purpose{.writing = &writing_});
  if (array_.find_dirty(piece.chunk) == nullptr && !write_behind_.has_disk_room(array_)) {
    return end_wave() ? Reason::disk_space : Reason::bad_chunk;
  }
  bool fresh = false;
  DirtyChunk* chunk = write_behind_.acquire(array_, piece, w0_, fresh);
  if (chunk == nullptr) return Reason::budget;
  wave_.push_back({.chunk = chunk, .piece = piece, .fresh = fresh});

  Step step{.piece = index, .copy_bytes = piece.bytes};
  std::optional<Reason> refusal = fresh ? prepare(wave_.back(), step) : std::nullopt;
  if (!refusal) {
    if (!fresh) count(Counter::hits);
    step.chunk = chunk->data.data();
    Hold none;
    const Batch::Added added = queue_->add(std::move(step), piece.chunk, none);
    if (added == Batch::Added::kYes) return std::nullopt;
    refusal = added == Batch::Added::kNoRoom ? Reason::budget : Reason::bad_chunk;
  }
  wave_.pop_back();
  chunk->in_use = false;
  if (fresh) write_behind_.forget(*chunk);
  return refusal;
}

// Gives a fresh chunk its memory, and tells the step where its content comes from.
std::optional<Reason> Writer::prepare(const Claim& claim, Step& step) {
  const Piece& piece = claim.piece;
  const std::size_t bytes = array_.chunk_bytes();
  bool busy = false;
  Pin clean = piece.whole ? cache_.find(array_.key(piece.chunk), busy) : find_loaded(cache_, array_, piece.chunk, busy);
  if (busy) array_.invalidate();
  const bool current = !piece.whole && clean && clean->epoch == array_.epoch;
  if (!piece.whole && clean && clean->data.size() == bytes) {
    claim.chunk->data = std::move(clean->data);
    step.known = clean->digest;
  }
  claim.chunk->unmasked = clean && !clean->loading && clean->epoch == array_.epoch && clean->unmasked;
  cache_.drop(std::move(clean));
  if (current && claim.chunk->data) {
    count(Counter::hits);
    return std::nullopt;
  }

  if (!claim.chunk->data) claim.chunk->data = cache_.buffers().allocate(bytes);
  if (!claim.chunk->data) return Reason::budget;
  if (!piece.whole && !current) {
    const std::optional<StoredChunk> stored = array_.storage.locate(piece.chunk, 0);
    if (!stored) return Reason::bad_chunk;
    step.stored = *stored;
  }
  if (step.stored.size > 0) {
    step.origin = Origin::kStored;
    step.unmasked = &claim.chunk->unmasked;
  } else if (!piece.whole || piece.bytes < bytes) {
    step.origin = Origin::kFill;
  }
  count(step.origin == Origin::kStored ? Counter::misses : Counter::inits);
  return std::nullopt;
}

bool Writer::end_wave() {
  if (queue_ && !queue_->drain()) return false;
  for (Claim& claim : wave_) claim.fresh = false;
  for (Claim& claim : wave_) write_behind_.release(*std::exchange(claim.chunk, nullptr), claim.piece);
  wave_.clear();
  return true;
}

bool write_to_memory(WriteBehind& write_behind, Array& array, const Writing& writing, float w0) {
  const Piece piece = writing.piece(0);
  if (array.find_dirty(piece.chunk) == nullptr) return false;
  bool fresh = false;
  DirtyChunk& chunk = *write_behind.acquire(array, piece, w0, fresh);
  copy_piece(write_behind.cache().workers(), {.writing = &writing}, 0, piece.bytes, chunk.data.data());
  count(Counter::hits);
  write_behind.release(chunk, piece);
  return true;
}

}  // namespace

std::optional<Reason> write(WriteBehind& write_behind, Array& array, const Writing& writing, float w0) {
  write_behind.begin_write();
  if (writing.size() == 1 && write_to_memory(write_behind, array, writing, w0)) return std::nullopt;
  if (!write_behind.fits(array)) return Reason::budget;
  return Writer(write_behind, array, writing, w0).run();
}

}  // namespace h5jet::cache
