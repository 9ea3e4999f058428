// Lets the cache grow only for chunks that the program comes back to, so that one pass over data takes little memory.
//
// A chunk on probation is in one of three queues. One that falls off the end of its queue is dropped, and only its key
// is remembered, as in 2Q (Johnson and Shasha, 1994).
//
// - Begun: a short queue of new chunks, of which the program has used a part.
// - Continued: it has come back to such a chunk, because it is sweeping or reading at random. The chunk stays while it
//   is used about as often as its dataset's others, and lets a few new ones skip the first queue.
// - Finished: a short queue of chunks that it has used in full.
//
// A chunk is proven, and stays until the budget evicts it, if the program comes back after it was finished and dropped.
//
// Not thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cache/history.h"
#include "cache/intrusive_list.h"

namespace h5jet::cache {

class Entry;

// What probation knows of an entry.
class Probationer {
 public:
  // What the chunks of one dataset share.
  class Record {
    friend class Probation;

    std::size_t credit_ = 0;                   // bytes of new chunks that may skip the queue of begun ones
    ChunkId latest_ = 0;                       // the chunk used last
    std::uint64_t longest_gap_ = 0;            // between two uses of a chunk, on the probation's clock
    std::optional<std::uint64_t> first_drop_;  // last use of the first unfinished chunk dropped since one came back
    bool overlaps_ = false;  // reads use some bytes twice, so counting them does not tell when a chunk is finished
  };

 protected:
  Probationer(Entry& entry, const Key& key, std::size_t bytes) : entry_(entry), key_(key), bytes_(bytes) {}

 private:
  friend class Probation;

  enum class Stage : std::uint8_t { kUnused, kBegun, kContinued, kFinished, kProven };

  Entry& entry_;
  const Key key_;
  const std::size_t bytes_;
  Stage stage_ = Stage::kUnused;
  std::size_t used_bytes_ = 0;
  std::uint64_t used_at_ = 0;
  Record* record_ = nullptr;
  Link<Probationer> link_;
};

class Probation {
 public:
  using Record = Probationer::Record;

  struct Use {
    std::size_t used_bytes = 0;  // 0 for a chunk that is prefetched
    std::size_t pass_bytes = 0;  // using this many finishes the chunk
    bool proven = false;         // the caller knows that it will be used again
  };

  explicit Probation(std::size_t budget);

  [[nodiscard]] std::size_t history_bytes() const { return finished_keys_.bytes() + begun_keys_.bytes(); }

  // Notes a pass over a whole chunk that is not in the cache. True if there was an earlier one.
  bool note_pass(const Key& key) noexcept { return finished_keys_.note(key); }
  // The same for the use of a part.
  bool note_visit(const Key& key) noexcept { return begun_keys_.note(key); }

  void use(Probationer& chunk, Record& record, const Use& use) noexcept;
  void remove(Probationer& chunk) noexcept;

  [[nodiscard]] bool overflows() const noexcept {
    return overflows(begun_) || overflows(continued_) || overflows(finished_);
  }

  // A chunk that has fallen off its queue, among those that `can_go` accepts; or null. The caller must remove it.
  template <typename Predicate>
  Entry* expired(const Predicate& can_go) noexcept {
    const auto accepts = [&](const Probationer& chunk) { return can_go(chunk.entry_); };
    for (const Queue* queue : {&finished_, &begun_, &continued_}) {
      Probationer* chunk = overflows(*queue) ? queue->chunks.oldest(accepts) : nullptr;
      if (chunk == nullptr || chunk == queue->chunks.newest() || (queue == &continued_ && !is_idle(*chunk))) continue;
      remember(*chunk);
      return &chunk->entry_;
    }
    return nullptr;
  }

 private:
  using Stage = Probationer::Stage;

  struct Queue {
    std::size_t limit = 0;
    std::size_t bytes = 0;
    IntrusiveList<Probationer, &Probationer::link_> chunks;
  };

  [[nodiscard]] bool overflows(const Queue& queue) const noexcept {
    return queue.bytes > queue.limit && (&queue != &continued_ || is_idle(*queue.chunks.oldest()));
  }
  [[nodiscard]] bool is_idle(const Probationer& chunk) const noexcept;
  void remember(const Probationer& chunk) noexcept;
  Stage first_stage(const Probationer& chunk, Record& record) const noexcept;
  void move(Probationer& chunk, Stage stage) noexcept;
  Queue* queue_of(Stage stage) noexcept;

  Queue begun_;
  Queue continued_;  // least recently used first
  Queue finished_;
  std::uint64_t clock_ = 0;  // adds a chunk's size whenever the program turns to it from another
  History begun_keys_;
  History finished_keys_;
};

}  // namespace h5jet::cache
