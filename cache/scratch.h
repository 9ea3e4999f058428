#pragma once

#include "cache/cache.h"

namespace h5jet::cache {

// A buffer for the calling thread's brief use, with the reservation that covers it.
class Scratch {
 public:
  Scratch(Cache& cache, std::size_t size) noexcept : size_(size) {
    const std::size_t rounded = BufferPool::rounded(size);
    if (cache.reserve(reservation_, BufferPool::footprint(rounded))) buffer_ = cache.buffers().allocate(rounded);
  }

  explicit operator bool() const { return static_cast<bool>(buffer_); }
  [[nodiscard]] Bytes bytes() const { return buffer_.bytes().first(size_); }

 private:
  std::size_t size_;
  Reservation reservation_;
  Buffer buffer_;
};

}  // namespace h5jet::cache
