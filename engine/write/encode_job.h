// Dirty chunks of one array that one task encodes.
#pragma once

#include <vector>

#include "engine/array.h"
#include "engine/runtime.h"

namespace h5jet::engine {

class EncodeJob {
 public:
  // What to reserve for each chunk, and once for them all.
  static std::size_t bytes_per_chunk(const Format& format);
  static std::size_t shared_bytes(const Format& format);

  EncodeJob(Runtime& runtime, Array& array) : runtime_(runtime), array_(array) {}

  [[nodiscard]] Array& array() const { return array_; }
  [[nodiscard]] const std::vector<DirtyChunk*>& chunks() const { return chunks_; }
  [[nodiscard]] std::size_t added_bytes() const { return added_bytes_; }
  [[nodiscard]] bool has_started() const { return started_; }

  // Only before it starts.
  void add(DirtyChunk& chunk, DirtyReservation reservation);
  // Does nothing the second time.
  void start();
  // Afterwards every chunk is encoded, as far as memory allowed.
  void finish() noexcept;
  // Takes a chunk out, which is then parked.
  void withdraw(DirtyChunk& chunk) noexcept;

 private:
  void encode() noexcept;

  Runtime& runtime_;
  Array& array_;
  std::vector<DirtyChunk*> chunks_;
  std::size_t added_bytes_ = 0;  // also of chunks that were withdrawn
  DirtyReservation reservation_;
  bool started_ = false;
  Task task_;
};

}  // namespace h5jet::engine
