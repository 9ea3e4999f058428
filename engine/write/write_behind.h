// The dirty chunks of one HDF5 library, on their way to their files. It alone owns them.
//
// A chunk is open while the program writes it, then submitted to be encoded, then committed by the calling thread.
// Commits follow the order of submission or of the sizes that they replace, and happen only when asked for or when
// enough is waiting, so the file depends on the program's calls and never on timing. A chunk whose commit fails
// stays dirty.
#pragma once

#include <map>
#include <memory>

#include "engine/write/encode_job.h"

namespace h5jet::engine {

class WriteBehind {
 public:
  explicit WriteBehind(Runtime& runtime);

  [[nodiscard]] Runtime& runtime() const { return *runtime_; }
  [[nodiscard]] bool empty() const { return dirty_arrays_.empty(); }

  // Whether a chunk of the array can be dirty and encoded within the budget.
  [[nodiscard]] bool fits(const Array& array) const;
  // The most that the dirty chunks can take on disk.
  [[nodiscard]] std::size_t waiting_bytes() const { return waiting_bytes_; }
  // Whether the array's disk has room for those and for one more.
  [[nodiscard]] bool has_disk_room(const Array& array) const;

  // Call at the start of each write. It lets the queue of submitted chunks grow by a step.
  void begin_write();
  // Takes a chunk for a write: the dirty one, or else a new one with no content. Null if the chunks in use leave no
  // room. Follow it with `release`, or for a new chunk that could not be filled with `forget`.
  DirtyChunk* acquire(Array& array, const Piece& piece, float w0);
  void release(DirtyChunk& chunk, std::size_t written_bytes);
  void forget(DirtyChunk& chunk) noexcept;

  // Stores every chunk of the array, or leaves it with a failed write. With no memory to encode one, the sink does
  // that.
  void commit(Array& array) noexcept;
  // The same, but for the `kept` chunks that became dirty last.
  void commit_all_but(Array& array, std::size_t kept) noexcept;

  // Commits the arrays that `chosen` accepts, in the order of their first writes.
  template <typename Predicate>
  void commit_if(const Predicate& chosen) noexcept {
    // All are submitted first, so that many small arrays are encoded in parallel too.
    for (const bool wait : {false, true}) {
      for (auto next = dirty_arrays_.begin(); next != dirty_arrays_.end();) {
        const auto [serial, array] = *next;
        if (chosen(std::as_const(*array))) wait ? commit(*array) : void(submit_all(*array));
        next = dirty_arrays_.upper_bound(serial);
      }
    }
  }

  // Drops the array's chunks unstored.
  void discard(Array& array) noexcept;

  // Call in a forked child, with the child's runtime. The dirty chunks are the parent's too, so they are
  // parked: making room for other writes never stores them.
  void continue_in_child(Runtime& runtime) noexcept;

 private:
  DirtyChunk* make_chunk(Array& array, const Piece& piece);
  bool make_room(const Array& array);
  bool reserve(DirtyReservation& reservation, std::size_t bytes);
  void park(DirtyChunk& chunk) noexcept;
  void park_all(Array& array) noexcept;

  bool submit_victim();
  void submit(DirtyChunk& chunk);
  // Leaves out the newest `spared`. False if memory ran out.
  bool submit_all(Array& array, std::size_t spared = 0) noexcept;

  void commit_submitted(Array& array);
  void store_by_replaced_size(Array& array);
  void commit_next_job(Array& array) noexcept;
  bool commit_oldest_job();
  void store(DirtyChunk& chunk) noexcept;

  Runtime* runtime_;
  cache::History finished_;  // chunks that the program has written in full
  cache::Reservation history_reservation_;
  const std::unique_ptr<cache::Policy> open_chunks_;
  std::map<std::uint64_t, EncodeJob> jobs_;  // by serial number, in the order of submission
  std::map<std::uint64_t, Array*> dirty_arrays_;
  std::uint64_t last_serial_ = 0;
  std::size_t open_bytes_ = 0;
  std::size_t submitted_bytes_ = 0;
  std::size_t submitted_limit_ = 0;
  std::size_t waiting_bytes_ = 0;
  bool keeps_finished_ = false;  // during `commit`, after which a program often reads what it wrote
};

}  // namespace h5jet::engine
