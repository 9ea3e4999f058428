// Dirty chunks of one array that one task encodes.
#pragma once

#include <vector>

#include "cache/array.h"

namespace h5jet::cache {

struct Encoding {
  // What to reserve for each chunk, and once for them all.
  static std::size_t bytes_per_chunk(const Format& format);
  static std::size_t shared_bytes(const Format& format);

  void start(Cache& cache);
  // Afterwards every chunk has its `encoded_size`.
  void finish(Cache& cache) noexcept;
  // Takes a chunk out, and forgets its encoded form.
  void withdraw(DirtyChunk& chunk) noexcept;

  Array* array = nullptr;
  std::vector<DirtyChunk*> chunks;
  std::size_t data_bytes = 0;  // ever added
  Reservation reservation;
  Reservation dirty_share;
  bool started = false;
  Task task;
};

}  // namespace h5jet::cache
