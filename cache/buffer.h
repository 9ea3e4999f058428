// The memory behind the budget. Any thread may allocate, but only what a Reservation already covers.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <utility>

#include "base/bytes.h"
#include "base/mutex.h"

namespace h5jet::cache {

class BufferPool;

class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  // False if the allocation failed. A buffer of no bytes is true.
  explicit operator bool() const { return pool_ != nullptr; }
  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  friend class BufferPool;
  Buffer(BufferPool* pool, Bytes bytes) : pool_(pool), bytes_(bytes) {}
  void swap(Buffer& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(bytes_, other.bytes_);
  }

  BufferPool* pool_ = nullptr;
  Bytes bytes_;
};

// A first touch of fresh memory costs about as much as decoding into it, so large buffers are cut from huge pages
// and kept for reuse. The kept ones give way, so that those in use and those kept fit in `limit` together.
class BufferPool {
 public:
  explicit BufferPool(std::size_t limit) : limit_(limit) {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  // What to reserve for a buffer: its pages, and the bookkeeping of whatever holds it.
  static std::size_t footprint(std::size_t size);

  // At most a quarter more than `size`, so that buffers of varying sizes can be reused.
  static std::size_t rounded(std::size_t size);

  Buffer allocate(std::size_t size) noexcept;
  void shrink(std::size_t limit) noexcept;

  // Gives the operating system all that is not in use.
  void release_unused() noexcept;
  // What is in use or kept.
  [[nodiscard]] std::size_t held_bytes() const noexcept { return held_bytes_.load(std::memory_order_relaxed); }
  // Whether an allocation has failed since the last call.
  bool take_failure() noexcept { return failed_.load(std::memory_order_relaxed) && failed_.exchange(false); }

  // In a forked child: unmaps a buffer that will never be used or destroyed, without writing to any page.
  static void unmap_inherited(const Buffer& buffer) noexcept;

 private:
  friend class Buffer;
  void release(Bytes bytes) noexcept;

  std::byte* map(std::size_t size) noexcept REQUIRES(mutex_);
  void trim_to(std::size_t kept) noexcept REQUIRES(mutex_);
  void trim_heap(std::size_t slack) noexcept REQUIRES(mutex_);

  Mutex mutex_;  // nothing is locked under it
  std::size_t limit_ GUARDED_BY(mutex_);
  std::size_t used_bytes_ GUARDED_BY(mutex_) = 0;
  std::size_t kept_bytes_ GUARDED_BY(mutex_) = 0;
  std::size_t heap_bytes_ GUARDED_BY(mutex_) = 0;                   // of the small buffers, which come from malloc
  std::size_t heap_peak_ GUARDED_BY(mutex_) = 0;                    // since the heap was last trimmed
  std::multimap<std::size_t, std::byte*> kept_ GUARDED_BY(mutex_);  // freed buffers, by size
  Bytes untouched_ GUARDED_BY(mutex_);                              // the rest of the last region that was mapped
  std::atomic<std::size_t> held_bytes_{0};
  std::atomic<bool> failed_{false};
};

}  // namespace h5jet::cache
