#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

namespace h5jet {

inline constexpr std::size_t kPrefetchLead = 4 * kKiB;

// Software prefetching, for sequential passes over memory that is not in this core's caches. Prefetching past the end
// of a buffer is harmless.
inline void prefetch_ahead(const void* place, std::size_t bytes) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(place) + kPrefetchLead;
  for (std::size_t at = 0; at < bytes; at += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + at));
  }
}

// Asks for the row that a copy will reach a little later. Short rows that lie far apart, as a chunk's do in the
// program's buffer, defeat the processor's own prefetching.
class RowPrefetcher {
 public:
  RowPrefetcher(const void* first_row, std::size_t row_bytes, std::size_t stride, std::size_t rows)
      : first_row_(static_cast<const char*>(first_row)),
        row_bytes_(row_bytes),
        stride_(stride),
        rows_(row_bytes <= kLongRow && stride > row_bytes ? rows : 0),
        lead_(rows_ == 0 ? 0 : (kPrefetchLead / (row_bytes + kCacheLine)) + 1) {}

  void before_row(std::size_t row) const {
    if (row + lead_ >= rows_) return;
    const char* start = first_row_ + ((row + lead_) * stride_);
    for (std::size_t at = 0; at < row_bytes_; at += kCacheLine) __builtin_prefetch(start + at);
    __builtin_prefetch(start + row_bytes_ - 1);
  }

 private:
  static constexpr std::size_t kLongRow = 4096;

  const char* first_row_;
  std::size_t row_bytes_;
  std::size_t stride_;
  std::size_t rows_;
  std::size_t lead_;
};

}  // namespace h5jet
