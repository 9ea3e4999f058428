#include "engine/write/write.h"

#include <algorithm>

#include "engine/read/load_queue.h"

namespace h5jet::engine {
namespace {

// A long write goes in batches of this much for each thread, so that the encoders start early, on data that is still in
// the processor's cache.
constexpr std::size_t kBatchBytes = kMiB;
// Every search for a chunk to preempt steps over those of the batch.
constexpr std::size_t kMostBatchChunks = 1024;

class Writer {
 public:
  Writer(WriteBehind& write_behind, Array& array, const Transfer& gather, float w0)
      : write_behind_(write_behind), cache_(write_behind.runtime().cache()), array_(array), gather_(gather), w0_(w0) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  std::optional<Reason> run();

 private:
  struct Acquired {
    DirtyChunk* chunk;
    std::size_t bytes;  // that the write puts into it
    bool is_new;        // it was not dirty before
  };

  std::optional<Reason> add_piece(std::size_t index, const Piece& piece);
  std::optional<Reason> prepare_new_chunk(cache::Content& content, const Piece& piece, Step::Origin& origin);
  void abandon(const Acquired& acquired) noexcept;
  bool end_batch();

  WriteBehind& write_behind_;
  cache::Cache& cache_;
  Array& array_;
  const Transfer& gather_;
  float w0_;
  std::vector<Acquired> batch_;
  std::optional<LoadQueue> queue_{write_behind_.runtime()};
};

Writer::~Writer() {
  queue_.reset();
  for (const Acquired& acquired : batch_) {
    if (acquired.chunk != nullptr) abandon(acquired);
  }
}

// A new chunk may be only half loaded, and the file still has what it held.
void Writer::abandon(const Acquired& acquired) noexcept {
  acquired.is_new ? write_behind_.forget(*acquired.chunk) : acquired.chunk->end_write(0);
}

std::optional<Reason> Writer::run() {
  const std::size_t per_thread = std::max<std::size_t>(kBatchBytes / array_.chunk_bytes(), 1);
  const std::size_t batch_chunks =
      std::min(write_behind_.runtime().cpu_workers().threads() * per_thread, kMostBatchChunks);
  batch_.reserve(std::min(batch_chunks, gather_.size()));
  for (std::size_t index = 0; index < gather_.size(); ++index) {
    if (batch_.size() == batch_chunks && !end_batch()) return Reason::bad_chunk;
    const Piece piece = gather_.piece(index);
    std::optional<Reason> refusal = add_piece(index, piece);
    if (refusal == Reason::budget && !batch_.empty())
      refusal = end_batch() ? add_piece(index, piece) : Reason::bad_chunk;
    if (refusal) return refusal;
  }
  return end_batch() ? std::nullopt : std::optional(Reason::bad_chunk);
}

std::optional<Reason> Writer::add_piece(std::size_t index, const Piece& piece) {
  const bool is_new = array_.dirty().find(piece.chunk) == nullptr;
  if (is_new && !write_behind_.has_disk_room(array_)) return end_batch() ? Reason::disk_space : Reason::bad_chunk;
  DirtyChunk* chunk = write_behind_.acquire(array_, piece, w0_);
  if (chunk == nullptr) return Reason::budget;
  batch_.push_back({.chunk = chunk, .bytes = piece.bytes, .is_new = is_new});

  Step step{.chunk = piece.chunk, .target = &chunk->content(), .then_copy = PieceCopy{gather_, index, piece.bytes}};
  if (!is_new) count(Counter::hits);
  std::optional<Reason> refusal = is_new ? prepare_new_chunk(chunk->content(), piece, step.origin) : std::nullopt;
  if (!refusal) refusal = queue_->add(array_, step);
  if (refusal) {
    abandon(batch_.back());
    batch_.pop_back();
  }
  return refusal;
}

// Gives the chunk its memory, from its clean entry if it can, and says where the elements that the piece leaves come
// from.
std::optional<Reason> Writer::prepare_new_chunk(cache::Content& content, const Piece& piece, Step::Origin& origin) {
  const std::size_t bytes = array_.chunk_bytes();
  bool busy = false;
  cache::Pin clean = cache_.find(array_.key(piece.chunk), busy);
  if (busy) array_.invalidate();  // another thread has the entry, so it cannot be dropped
  if (clean && !piece.whole) clean->finish_loading();
  const bool current = clean && clean->is_current(array_.epoch());
  const bool clear_mask = clean && clean->has_clear_mask(array_.epoch());
  const bool reused = clean && !piece.whole && clean->data().size() == bytes;
  if (reused) content = clean->take_content();
  cache_.drop(std::move(clean));
  if (reused && current) {
    count(Counter::hits);
    return std::nullopt;
  }
  if (!reused) {
    content = cache::Content(cache_.buffers().allocate(bytes));
    if (!content.buffer()) return Reason::budget;
  }

  if (!piece.whole && !current) {
    const std::optional<ChunkLocation> location = array_.index().locate(piece.chunk, Upcoming());
    if (!location) return Reason::bad_chunk;
    if (location->size > 0) {
      origin = *location;
      count(Counter::misses);
      return std::nullopt;
    }
  }
  content.set_source(std::nullopt, clear_mask);
  if (!piece.whole || piece.bytes < bytes) origin = Step::FillValue{};
  count(Counter::inits);
  return std::nullopt;
}

bool Writer::end_batch() {
  if (!queue_->finish_all()) return false;
  for (Acquired& acquired : batch_) acquired.is_new = false;
  for (Acquired& acquired : batch_) write_behind_.release(*std::exchange(acquired.chunk, nullptr), acquired.bytes);
  batch_.clear();
  return true;
}

// The fast path for a write of one piece. False if its chunk is not dirty yet.
bool write_to_memory(WriteBehind& write_behind, Array& array, const Transfer& gather, float w0) {
  const Piece piece = gather.piece(0);
  if (array.dirty().find(piece.chunk) == nullptr) return false;
  DirtyChunk& chunk = *write_behind.acquire(array, piece, w0);
  PieceCopy{gather, 0, piece.bytes}.run(write_behind.runtime().cpu_workers(), chunk.content().bytes().data());
  count(Counter::hits);
  write_behind.release(chunk, piece.bytes);
  return true;
}

}  // namespace

std::optional<Reason> write(WriteBehind& write_behind, Array& array, const Transfer& gather, float w0) {
  ThreadRules::assert_calling_thread();
  write_behind.begin_write();
  if (gather.size() == 1 && write_to_memory(write_behind, array, gather, w0)) return std::nullopt;
  if (!write_behind.fits(array)) return Reason::budget;
  return Writer(write_behind, array, gather, w0).run();
}

}  // namespace h5jet::engine
