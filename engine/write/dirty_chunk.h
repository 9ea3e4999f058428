// A chunk with writes that the file lacks. While it exists, its array has no clean entry for it.
#pragma once

#include <cstdint>
#include <optional>

#include "cache/cache.h"
#include "engine/format.h"
#include "engine/transfer.h"

namespace h5jet::engine {

class Array;
class EncodeJob;

// Memory for dirty data counts against the budget, and against the quota for dirty data too.
struct DirtyReservation {
  void absorb(DirtyReservation other) noexcept {
    budget.absorb(std::move(other.budget));
    quota.absorb(std::move(other.quota));
  }

  cache::Reservation budget;
  cache::Reservation quota;
};

// WriteBehind moves it through these states, and ends it with a commit or a discard:
//
//   kParked --> kInUse <--> kOpen --> kSubmitted
//
// A write takes it from any state to kInUse. A failed commit, and a fork, take it back to kParked.
class DirtyChunk : private cache::Resident {
 public:
  enum class State : std::uint8_t {
    kParked,     // only a write to it, or a commit of its array, moves it on
    kInUse,      // in the preemption order, but the write in progress needs it
    kOpen,       // in the preemption order, and waiting for more writes
    kSubmitted,  // in an encode job, and then committed
  };

  // `order` counts the chunks that became dirty, and `history_key` names it across commits.
  DirtyChunk(Array& array, const cache::Key& history_key, std::uint64_t order, const Piece& first,
             DirtyReservation reservation);

  // The preemption order of write-behind holds nothing else.
  static DirtyChunk& of(const Resident& resident);

  [[nodiscard]] Array& array() const { return array_; }
  [[nodiscard]] cache::ChunkId id() const { return history_key_.chunk; }
  [[nodiscard]] std::uint64_t order() const { return order_; }
  [[nodiscard]] std::size_t footprint() const { return bytes; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool is_in_order() const { return state_ == State::kInUse || state_ == State::kOpen; }
  [[nodiscard]] EncodeJob* job() const { return job_; }

  // A new chunk has none until the write that made it gives it some.
  [[nodiscard]] cache::Content& content() { return content_; }

  // From kParked, kInUse or kOpen to kInUse. If this throws, nothing has changed.
  void begin_write(cache::Policy& open_chunks, const Piece& piece, float weight);
  // To kOpen, after `written_bytes` more were copied in.
  void end_write(std::size_t written_bytes) noexcept;
  // Whether the program has just finished it for the first time, so that it is unlikely to write to it again.
  // `finished` remembers the chunks that were.
  bool is_newly_finished(cache::History& finished) noexcept;

  // To kParked, from kInUse or kOpen.
  void leave_order(cache::Policy& open_chunks) noexcept;
  // To kSubmitted, from kParked.
  void join(EncodeJob& job) noexcept;
  // To kParked, from kSubmitted. It forgets its encoded form.
  void leave_job() noexcept;

  // In a task. It allocates `scratch` if that is empty. Without memory it leaves the encoding to the sink.
  void encode(cache::BufferPool& buffers, cache::Buffer& scratch) noexcept;

  // Hands it to the array's sink.
  [[nodiscard]] bool store() noexcept;
  // Whether it is likely to be used again after its commit. A stream of finished chunks is not.
  [[nodiscard]] bool is_worth_keeping() const { return rewritten_ || written_bytes_ < pass_bytes; }
  // After `store`: leaves its content in the cache as a clean entry, if it can.
  void move_to(cache::Cache& cache) noexcept;

  // In a forked child, whose new cache has no claim on this memory.
  void leave_budget() noexcept { reservation_.budget = {}; }

 private:
  [[nodiscard]] ConstBytes encoded() const { return encoded_.bytes().first(encoded_size_.value_or(0)); }

  Array& array_;
  const cache::Key history_key_;
  const std::uint64_t order_;
  DirtyReservation reservation_;
  cache::Content content_;
  State state_ = State::kParked;
  std::size_t written_bytes_ = 0;
  bool rewritten_ = false;  // it was finished once before, so finishing it says nothing of the future

  EncodeJob* job_ = nullptr;
  std::optional<std::size_t> encoded_size_;  // once its job has run; 0 if the sink must encode it
  cache::Buffer encoded_;
};

}  // namespace h5jet::engine
