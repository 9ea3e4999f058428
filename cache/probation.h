// Lets the cache grow only for chunks that the program comes back to, so that one pass over data takes little memory.
//
// A new chunk is on probation, in one of two short queues: begun or finished. One that falls off the end of its queue
// is dropped, and only its key is remembered, as in 2Q (Johnson and Shasha, 1994). A chunk leaves probation in two
// ways:
//
// - The program continues on a chunk that it had begun. It is sweeping, or reading at random, so the chunk stays until
//   it is finished, and earns the same for a few more of its dataset.
// - The program comes back to a finished chunk that was dropped. That chunk stays until the budget evicts it.
//
// Not thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cache/history.h"
#include "cache/intrusive_list.h"

namespace h5jet::cache {

// What probation knows of a chunk. The cache's entries derive from it.
class Probationer {
  friend class Probation;

  enum class Stage : std::uint8_t { kUnused, kBegun, kContinued, kFinished, kProven };

  Stage stage_ = Stage::kUnused;
  Key key_;
  std::size_t bytes_ = 0;
  std::size_t used_bytes_ = 0;
  Link<Probationer> link_;
};

class Probation {
 public:
  // What the chunks of one dataset share.
  class Record {
    friend class Probation;

    std::size_t credit_ = 0;  // bytes of new chunks that may skip the queue of begun ones
    ChunkId latest_ = 0;      // the chunk used last
  };

  struct Use {
    std::size_t used_bytes = 0;  // 0 for a chunk that is prefetched
    std::size_t pass_bytes = 0;  // using this many finishes the chunk
    bool proven = false;         // the caller knows that it will be used again
  };

  explicit Probation(std::size_t budget);

  [[nodiscard]] std::size_t history_bytes() const { return finished_keys_.bytes() + begun_keys_.bytes(); }

  // Notes a pass over a whole chunk that is not in the cache. True if there was an earlier one.
  bool note_pass(const Key& key) noexcept { return finished_keys_.note(key); }

  static void admit(Probationer& chunk, const Key& key, std::size_t bytes) noexcept;
  void use(Probationer& chunk, Record& record, const Use& use) noexcept;
  void remove(Probationer& chunk) noexcept;

  [[nodiscard]] bool overflows() const noexcept { return begun_.overflows() || finished_.overflows(); }

  // A chunk that has fallen off its queue, among those that `can_go` accepts; or null. The caller must remove it.
  template <typename Predicate>
  Probationer* expired(const Predicate& can_go) noexcept {
    for (Queue* queue : {&finished_, &begun_}) {
      Probationer* chunk = queue->overflows() ? queue->chunks.oldest(can_go) : nullptr;
      if (chunk == nullptr || chunk == queue->chunks.newest()) continue;
      (queue == &finished_ ? finished_keys_ : begun_keys_).note(chunk->key_);
      return chunk;
    }
    return nullptr;
  }

 private:
  using Stage = Probationer::Stage;

  struct Queue {
    [[nodiscard]] bool overflows() const noexcept { return bytes > limit; }

    std::size_t limit = 0;
    std::size_t bytes = 0;
    IntrusiveList<Probationer, &Probationer::link_> chunks;
  };

  Stage first_stage(const Probationer& chunk, Record& record) const noexcept;
  void move(Probationer& chunk, Stage stage) noexcept;
  Queue* queue_of(Stage stage) noexcept;

  Queue begun_;
  Queue finished_;
  History begun_keys_;
  History finished_keys_;
};

}  // namespace h5jet::cache
