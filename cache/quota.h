// A number of bytes that threads share out without a lock.
#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <utility>

#include "base/lower.h"

namespace h5jet::cache {

class Quota {
 public:
  explicit Quota(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] std::size_t limit() const { return limit_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t used() const { return used_.load(std::memory_order_relaxed); }

  // What is already taken may exceed the new limit, and then nothing more is given.
  void shrink(std::size_t limit) { lower_to(limit_, limit); }

 private:
  friend class Reservation;

  std::atomic<std::size_t> limit_;
  std::atomic<std::size_t> used_{0};
};

// Bytes taken from one quota, and given back on destruction.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept : quota_(other.quota_), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation other) noexcept {
    std::swap(quota_, other.quota_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Reservation() {
    if (bytes_ > 0) quota_->used_.fetch_sub(bytes_);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // False, with nothing taken, if the quota has not that much left.
  bool grow(Quota& quota, std::size_t bytes) noexcept {
    const std::size_t limit = quota.limit();
    std::size_t used = quota.used();
    do {
      if (bytes > limit - std::min(limit, used)) return false;
    } while (!quota.used_.compare_exchange_weak(used, used + bytes));
    assert(bytes_ == 0 || quota_ == &quota);
    quota_ = &quota;
    bytes_ += bytes;
    return true;
  }

  // `other` is from the same quota.
  void absorb(Reservation other) noexcept {
    assert(bytes_ == 0 || other.bytes_ == 0 || quota_ == other.quota_);
    if (other.bytes_ > 0) quota_ = other.quota_;
    bytes_ += std::exchange(other.bytes_, 0);
  }

 private:
  Quota* quota_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace h5jet::cache
