#include "engine/read/read.h"

#include "cache/scratch.h"
#include "engine/read/load_queue.h"

namespace h5jet::engine {
namespace {

cache::Cache::Use use_of(const Piece& piece, float w0) {
  return {.used_bytes = piece.bytes, .pass_bytes = piece.pass_bytes, .w0 = w0};
}

// How many consecutive pieces go into one job, so that two threads do not take turns at the same cache lines. Groups
// must be small and many, or threads would be left idle.
std::size_t pieces_kept_together(const ReadPart& part, std::size_t threads) {
  constexpr std::size_t kGroupsPerThread = 4;
  const std::size_t group = part.scatter.interleaved_pieces();
  const bool many = part.scatter.size() / group >= kGroupsPerThread * threads;
  return many && group <= kMiB / part.array.chunk_bytes() ? group : 1;
}

// The locate stage for one part: turns each piece into a step.
class Locator final : private Upcoming {
 public:
  Locator(Runtime& runtime, LoadQueue& queue, ReadPart& part)
      : cache_(runtime.cache()),
        queue_(queue),
        part_(part),
        array_(part.array),
        group_(pieces_kept_together(part, runtime.cpu_workers().threads())) {}

  std::optional<Reason> run();

 private:
  [[nodiscard]] std::size_t count() const override { return part_.scatter.size() - index_ - 1; }
  [[nodiscard]] std::vector<ChunkId> list(std::size_t most) const override;

  // Each gives Reason::budget if it is worth another try with more room.
  std::optional<Reason> add_piece(bool may_keep);
  std::optional<Reason> add_miss(Hold hold, bool may_keep);
  std::optional<Reason> add_raw_miss(const ChunkLocation& location, Hold hold, bool may_keep);
  std::optional<Reason> add_fill(Hold hold, Counter counter);
  std::optional<Reason> add(const Step::Origin& origin, const Step::Target& target, Hold hold, Counter counter);
  std::optional<Reason> have_hdf5_decode(const ChunkLocation& location, const Hold& hold);

  bool bypasses_cache();
  [[nodiscard]] UncachedPiece uncached_piece() const {
    return {.scatter = part_.scatter, .index = index_, .bytes = piece_.bytes};
  }
  cache::Pin insert(std::size_t bytes) {
    return cache_.insert(array_.key(piece_.chunk), bytes, use_of(piece_, part_.w0));
  }

  cache::Cache& cache_;
  LoadQueue& queue_;
  ReadPart& part_;
  Array& array_;
  std::size_t group_;

  // The piece at hand.
  std::size_t index_ = 0;
  Piece piece_;
  std::optional<bool> bypasses_cache_;  // remembered, so that a second try does not count as a second use
};

std::optional<Reason> Locator::run() {
  for (; index_ < part_.scatter.size() && !queue_.failed(); ++index_) {
    piece_ = part_.scatter.piece(index_);
    bypasses_cache_.reset();
    std::optional<Reason> refusal = add_piece(true);
    while (refusal == Reason::budget && queue_.finish_oldest()) refusal = add_piece(true);
    if (refusal == Reason::budget) refusal = add_piece(false);
    if (refusal) return refusal;
  }
  return std::nullopt;
}

std::vector<ChunkId> Locator::list(std::size_t most) const {
  std::vector<ChunkId> chunks;
  for (std::size_t i = index_ + 1; i < part_.scatter.size() && chunks.size() < most; ++i) {
    const ChunkId chunk = part_.scatter.piece(i).chunk;
    const cache::Pin entry = cache_.find(array_.key(chunk));
    const bool is_in_memory = entry && (entry->is_loading() || entry->is_current(array_.epoch()));
    if (!is_in_memory && array_.dirty().find(chunk) == nullptr) chunks.push_back(chunk);
  }
  return chunks;
}

// A chunk that is read whole is kept only on its second use, so that one scan does not flush the cache.
bool Locator::bypasses_cache() {
  if (!bypasses_cache_)
    bypasses_cache_ = !array_.keeps_chunks() || (piece_.whole && !cache_.note_pass(array_.key(piece_.chunk)));
  return *bypasses_cache_;
}

std::optional<Reason> Locator::add_piece(bool may_keep) {
  if (DirtyChunk* dirty = array_.dirty().find(piece_.chunk))
    return add(Step::InMemory{}, &dirty->content(), {}, Counter::hits);

  bool busy = false;
  Hold hold{.pin = cache_.find(array_.key(piece_.chunk), busy)};
  if (hold.pin) hold.pin->finish_loading();
  const std::size_t prefetch_bytes = hold.pin ? hold.pin->end_prefetch() : 0;
  const bool prefetched = prefetch_bytes > 0;
  if (prefetched) {
    if (hold.pin->is_current(array_.epoch()))
      take_back(Counter::bytes_fetched_unused, prefetch_bytes - cache::BufferPool::footprint(array_.chunk_bytes()));
    h5jet::count(Counter::read_ahead_used);
    ++part_.tally.prefetched;
  }
  if (prefetched || !hold.pin) {
    ++part_.tally.first_used;
    if (piece_.whole) ++part_.tally.whole;
  }
  if (!hold.pin || !hold.pin->is_current(array_.epoch())) return add_miss(std::move(hold), may_keep && !busy);

  cache::Entry& entry = *hold.pin;
  hold.then_drop = prefetched && bypasses_cache();
  cache_.use(entry, use_of(piece_, part_.w0));
  const Counter counter = prefetched ? Counter::misses : Counter::hits;
  return entry.data().empty() ? add_fill(std::move(hold), counter)
                              : add(Step::InMemory{}, &entry, std::move(hold), counter);
}

// `hold` may have an entry of an older epoch, which the load then revalidates.
std::optional<Reason> Locator::add_miss(Hold hold, bool may_keep) {
  const std::optional<ChunkLocation> location = array_.index().locate(piece_.chunk, *this);
  if (!location) return Reason::bad_chunk;
  if (array_.format().is_raw) return add_raw_miss(*location, std::move(hold), may_keep);
  const std::size_t bytes = location->size == 0 ? 0 : array_.chunk_bytes();
  if (hold.pin && (!may_keep || bytes == 0 || hold.pin->data().size() != bytes)) cache_.drop(std::move(hold.pin));
  if (hold.pin) cache_.use(*hold.pin, use_of(piece_, part_.w0));

  if (bytes == 0) {
    // An empty entry spares the next read the look-up.
    if (may_keep && array_.keeps_chunks() && !piece_.whole && part_.scatter.can_fill()) {
      if (const cache::Pin unallocated = insert(0)) unallocated->mark_current(array_.epoch());
    }
    return add_fill({}, Counter::inits);
  }

  const bool decodes = array_.format().pipeline.can_decode();
  if (!hold.pin && may_keep && (!bypasses_cache() || !decodes)) {
    hold = {.pin = insert(bytes), .then_drop = bypasses_cache()};
    if (!hold.pin) return Reason::budget;
  }
  if (!hold.pin) return decodes ? add(*location, uncached_piece(), {}, Counter::misses) : Reason::budget;
  cache::Entry* entry = hold.pin.get();
  if (decodes) return add(*location, entry, std::move(hold), Counter::misses);
  if (const std::optional<Reason> refusal = have_hdf5_decode(*location, hold)) return refusal;
  return add(Step::InMemory{}, entry, std::move(hold), Counter::misses);
}

// The kernel has cached the file already. So a raw chunk is kept only when the program comes back for scattered
// elements, whose span takes far longer to read than they take to copy.
std::optional<Reason> Locator::add_raw_miss(const ChunkLocation& location, Hold hold, bool may_keep) {
  constexpr std::size_t kSparse = 4;
  constexpr std::size_t kSmallestKeptSpan = 4 * kKiB;
  const bool had_entry = hold.pin != nullptr;
  cache_.drop(std::move(hold.pin));
  if (location.size == 0) return add_fill({}, Counter::inits);

  const ByteRange span = part_.scatter.span(index_);
  if (!bypasses_cache_) {
    const bool is_sparse = span.size >= std::max({kSparse * piece_.bytes, location.size / kSparse, kSmallestKeptSpan});
    bypasses_cache_ =
        !is_sparse || !array_.keeps_chunks() || !(had_entry || cache_.note_visit(array_.key(piece_.chunk)));
  }
  const std::uint64_t offset = location.offset.value_or(0);
  if (*bypasses_cache_ || !may_keep || !array_.source().watch({.offset = offset, .size = location.size})) {
    UncachedPiece piece = uncached_piece();
    piece.skipped_bytes = span.offset;
    return add(ChunkLocation{.size = span.size, .offset = offset + span.offset}, piece, {}, Counter::misses);
  }
  hold = {.pin = insert(array_.chunk_bytes())};
  cache::Entry* entry = hold.pin.get();
  return entry != nullptr ? add(location, entry, std::move(hold), Counter::misses) : Reason::budget;
}

std::optional<Reason> Locator::have_hdf5_decode(const ChunkLocation& location, const Hold& hold) {
  std::optional<codec::Digest> digest;
  // HDF5 gives only what is inside the extent, so an edge chunk's stored bytes do not decide its content.
  if (!hold.then_drop && piece_.pass_bytes == array_.chunk_bytes()) {
    const cache::Scratch stored(cache_, location.size);
    std::uint32_t mask = 0;
    if (!stored) return Reason::budget;
    if (!array_.index().read_stored(piece_.chunk, stored.bytes(), mask)) return Reason::bad_chunk;
    digest = array_.format().pipeline.digest(stored.bytes(), mask);
  }
  const auto decode = [&](Bytes chunk) { return array_.index().read_decoded(piece_.chunk, chunk); };
  return hold.pin->load(array_.epoch(), digest, false, decode) ? std::nullopt : std::optional(Reason::bad_chunk);
}

std::optional<Reason> Locator::add_fill(Hold hold, Counter counter) {
  return part_.scatter.can_fill() ? add(Step::FillValue{}, uncached_piece(), std::move(hold), counter) : Reason::fill;
}

std::optional<Reason> Locator::add(const Step::Origin& origin, const Step::Target& target, Hold hold, Counter counter) {
  Step step{.chunk = piece_.chunk, .origin = origin, .target = target, .joins_previous = index_ % group_ != 0};
  if (!std::holds_alternative<UncachedPiece>(target))
    step.then_copy.emplace(PieceCopy{part_.scatter, index_, piece_.bytes});
  const std::optional<Reason> refusal = queue_.add(array_, step, std::move(hold));
  if (!refusal) h5jet::count(counter);
  return refusal;
}

// The fast path for a read of one piece. False if its chunk is not ready in memory.
bool read_from_memory(Runtime& runtime, const ReadPart& part) {
  const Piece piece = part.scatter.piece(0);
  Bytes chunk;
  cache::Pin entry;
  if (DirtyChunk* dirty = part.array.dirty().find(piece.chunk)) {
    chunk = dirty->content().bytes();
  } else {
    entry = runtime.cache().find(part.array.key(piece.chunk));
    if (!entry || !entry->is_current(part.array.epoch()) || entry->is_prefetched()) return false;
    chunk = entry->data();
    if (chunk.empty() && !part.scatter.can_fill()) return false;
    runtime.cache().use(*entry, use_of(piece, part.w0));
  }
  if (chunk.empty()) {
    part.scatter.fill(0);
  } else {
    PieceCopy{part.scatter, 0, piece.bytes}.run(runtime.cpu_workers(), chunk.data());
  }
  count(Counter::hits);
  return true;
}

}  // namespace

std::optional<Reason> read(Runtime& runtime, std::span<ReadPart> parts) {
  ThreadRules::assert_calling_thread();
  if (parts.size() == 1 && parts[0].scatter.size() == 1 && read_from_memory(runtime, parts[0])) return std::nullopt;
  LoadQueue queue(runtime);
  for (ReadPart& part : parts) {
    if (part.scatter.size() > 1) part.tally.start = std::chrono::steady_clock::now();
    if (const std::optional<Reason> refusal = Locator(runtime, queue, part).run()) return refusal;
  }
  return queue.finish_all() ? std::nullopt : std::optional(Reason::bad_chunk);
}

}  // namespace h5jet::engine
