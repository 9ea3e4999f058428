#include "cache/buffer.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <cstdlib>

#include "base/stats.h"

namespace h5jet::cache {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::size_t kSmallestMapped = SIZE_MAX;  // sanitizers watch only the heap
#else
constexpr std::size_t kSmallestMapped = 32 * kKiB;
#endif
constexpr std::size_t kRegion = 16 * kMiB;
constexpr std::size_t kBookkeeping = 512;  // an entry with its nodes in the map and the policy
constexpr std::size_t kHeapSlack = 8 * kMiB;
constexpr std::size_t kKeptWhileGrowing = 4 * kMiB;

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) & ~(unit - 1); }

std::size_t capacity_for(std::size_t size) { return size < kSmallestMapped ? size : round_up(size, getpagesize()); }

void unmap(Bytes bytes) {
  // Unmapping the middle of a mapping fails at the kernel's limit on their number.
  if (!bytes.empty() && munmap(bytes.data(), bytes.size()) != 0) madvise(bytes.data(), bytes.size(), MADV_DONTNEED);
}

Bytes map_region(std::size_t size) {
  void* start = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return {};
  const Bytes mapped(static_cast<std::byte*>(start), size + kHugePage);
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t lead = round_up(address, kHugePage) - address;
  unmap(mapped.first(lead));
  unmap(mapped.subspan(lead + size));
  madvise(mapped.data() + lead, size, MADV_HUGEPAGE);
  return mapped.subspan(lead, size);
}

}  // namespace

Buffer::~Buffer() {
  if (pool_ != nullptr) pool_->release(bytes_);
}

BufferPool::~BufferPool() {
  trim_to(0);
  unmap(untouched_);
}

std::size_t BufferPool::footprint(std::size_t size) { return capacity_for(size) + kBookkeeping; }

std::size_t BufferPool::rounded(std::size_t size) {
  size = std::min(size, SIZE_MAX / 4);  // a damaged file can claim any size: too much to reserve, but safe to add to
  return size < kSmallestMapped ? size : round_up(size, std::bit_floor(size) / 4);
}

Buffer BufferPool::allocate(std::size_t size) noexcept {
  const std::size_t capacity = capacity_for(size);
  const MutexLock lock(mutex_);
  std::byte* data = nullptr;
  if (auto newest = kept_.upper_bound(capacity); newest != kept_.begin() && (--newest)->first == capacity) {
    data = newest->second;
    kept_bytes_ -= capacity;
    kept_.erase(newest);
  }
  trim_to(limit_ - std::min(limit_, used_bytes_ + footprint(size)));
  if (size < kSmallestMapped) {
    data = static_cast<std::byte*>(std::malloc(std::max<std::size_t>(size, 1)));
    heap_bytes_ += data == nullptr ? 0 : footprint(size);
    heap_peak_ = std::max(heap_peak_, heap_bytes_);
  } else if (data == nullptr) {
    data = map(capacity);
  }
  if (data == nullptr) {
    failed_ = true;
    return {};
  }
  used_bytes_ += footprint(size);
  held_bytes_.store(used_bytes_ + kept_bytes_, std::memory_order_relaxed);
  raise_to(Counter::peak_bytes, used_bytes_ + kept_bytes_);
  return {this, Bytes(data, size)};
}

void BufferPool::shrink(std::size_t limit) noexcept {
  const MutexLock lock(mutex_);
  limit_ = std::min(limit_, limit);
  trim_to(0);
}

void BufferPool::release_unused() noexcept {
  const MutexLock lock(mutex_);
  trim_to(0);
  trim_heap(kMiB);
  unmap(std::exchange(untouched_, {}));
  held_bytes_.store(used_bytes_, std::memory_order_relaxed);
}

void BufferPool::unmap_inherited(const Buffer& buffer) noexcept {
  if (buffer.size() >= kSmallestMapped) unmap({buffer.data(), capacity_for(buffer.size())});
}

// Small buffers that were freed are still the process's until the heap lets them go.
void BufferPool::trim_heap(std::size_t slack) noexcept {
  if (heap_peak_ - heap_bytes_ <= slack) return;
  malloc_trim(0);
  heap_peak_ = heap_bytes_;
}

std::byte* BufferPool::map(std::size_t size) noexcept {
  // Unused memory of other sizes must not raise the process's peak.
  trim_heap(kHeapSlack);
  trim_to(std::max(kKeptWhileGrowing, size));
  if (untouched_.size() < size) {
    unmap(untouched_);
    untouched_ = map_region(round_up(std::max(size, kRegion), kHugePage));
    if (untouched_.empty()) return nullptr;
  }
  std::byte* data = untouched_.data();
  untouched_ = untouched_.subspan(size);
  return data;
}

void BufferPool::release(Bytes bytes) noexcept {
  const std::size_t capacity = capacity_for(bytes.size());
  const MutexLock lock(mutex_);
  assert(used_bytes_ >= footprint(bytes.size()));
  used_bytes_ -= footprint(bytes.size());
  if (bytes.size() < kSmallestMapped) {
    heap_bytes_ -= footprint(bytes.size());
    std::free(bytes.data());
    return;
  }
  const std::size_t most_kept = std::max(limit_ / 8, 2 * capacity);
  trim_to(most_kept - capacity);
  try {
    kept_.emplace(capacity, bytes.data());
    kept_bytes_ += capacity;
  } catch (const std::bad_alloc&) {
    unmap({bytes.data(), capacity});
  }
}

void BufferPool::trim_to(std::size_t kept) noexcept {
  while (kept_bytes_ > kept) {
    const auto largest = std::prev(kept_.end());
    unmap({largest->second, largest->first});
    kept_bytes_ -= largest->first;
    kept_.erase(largest);
  }
}

}  // namespace h5jet::cache
