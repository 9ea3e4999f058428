// The dirty chunks of one HDF5 library, on their way to their files.
//
// A chunk is open while the program writes it, then submitted to be encoded, then committed by the calling thread.
// Commits follow the order of submission or of the sizes that they replace, and happen only when asked for or when
// enough is waiting, so the file depends on the program's calls and never on timing. A chunk whose commit fails
// stays dirty.
#pragma once

#include <map>
#include <memory>

#include "cache/array.h"
#include "cache/encoding.h"
#include "cache/transfer.h"

namespace h5jet::cache {

class WriteBehind {
 public:
  explicit WriteBehind(Cache& cache);

  [[nodiscard]] Cache& cache() const { return *cache_; }
  [[nodiscard]] bool empty() const { return waiting_bytes_ == 0; }

  // Every array that has a dirty chunk, in the order of their first writes.
  [[nodiscard]] const std::map<std::uint64_t, Array*>& dirty_arrays() const { return dirty_arrays_; }

  // Whether a chunk of the array can be dirty and encoded within the budget.
  [[nodiscard]] bool fits(const Array& array) const;
  // The most that the dirty chunks can take on disk.
  [[nodiscard]] std::size_t waiting_bytes() const { return waiting_bytes_; }
  // Whether the array's disk has room for those and for one more.
  [[nodiscard]] bool has_disk_room(const Array& array) const;

  // Lets the queue of submitted chunks grow by a step.
  void begin_write();
  // Takes a chunk for a write. Gives the dirty one, or a new one with no content, which sets `fresh`; or null if
  // the chunks in use leave no room. Each ends with `release`, or if fresh and not filled with `forget`.
  DirtyChunk* acquire(Array& array, const Piece& piece, float w0, bool& fresh);
  void release(DirtyChunk& chunk, const Piece& piece);
  void forget(DirtyChunk& chunk) noexcept;

  // Starts encoding the array's open chunks.
  void submit(Array& array) noexcept;
  // Stores every chunk of the array, or leaves it with a setback. With no memory to encode one, HDF5 does that.
  void commit(Array& array) noexcept;
  // The same, but for the `kept` chunks that became dirty last.
  void commit_all_but(Array& array, std::size_t kept) noexcept;
  // Drops the array's chunks unstored. Due before the array is destroyed.
  void discard(Array& array) noexcept;

  // In a forked child, which has a cache of its own. The dirty chunks are also the parent's, so only `commit` or a
  // write to them stores them.
  void continue_in_child(Cache& cache) noexcept;

 private:
  void set_aside(Array& array) noexcept;
  bool make_room(const Array& array);
  bool submit_victim();
  void open(DirtyChunk& chunk, std::size_t used_bytes);
  void close(DirtyChunk& chunk) noexcept;
  void submit(DirtyChunk& chunk);
  bool reserve(Reservation& reservation, Reservation& dirty_share, std::size_t bytes);
  void commit_submitted(Array& array);
  void store_by_replaced_size(Array& array);
  void commit_next(Array& array);
  bool commit_oldest();
  void store(DirtyChunk& chunk) noexcept;
  void retire(DirtyChunk& chunk) noexcept;

  Cache* cache_;
  History finished_;
  Reservation history_reservation_;
  std::unique_ptr<Policy> open_chunks_;
  std::map<std::uint64_t, Encoding> encodings_;  // by serial number, in the order of submission
  std::map<std::uint64_t, Array*> dirty_arrays_;
  std::size_t open_bytes_ = 0;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t last_serial_ = 0;
  std::size_t submitted_bytes_ = 0;
  std::size_t queue_limit_ = 0;
  bool keeps_finished_ = false;  // during `commit`
};

}  // namespace h5jet::cache
