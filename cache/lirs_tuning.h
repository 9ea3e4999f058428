// What the LIRS policy learns from the program's accesses.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace h5jet::cache::lirs {

// How many bytes may be hot. The less that is, the closer the order comes to LRU.
class HotQuota {
 public:
  explicit HotQuota(std::size_t capacity) : most_(capacity - (capacity / 100)), bytes_(most_) {}

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

  void missed_recent(std::size_t chunk_bytes) noexcept { bytes_ -= std::min(bytes_, chunk_bytes); }
  void missed_other(std::size_t chunk_bytes) noexcept { raise(chunk_bytes / 32); }
  // At full weight this would cancel `missed_recent`, and a loop would never get the cold room it needs.
  void reused_demoted(std::size_t chunk_bytes) noexcept { raise(chunk_bytes / 2); }
  // There is less room than the quota assumed. If newcomers took the victims' places, a loop would get no hits.
  void evicted_hot(std::size_t hot_bytes_left) noexcept { bytes_ = hot_bytes_left; }

 private:
  void raise(std::size_t bytes) noexcept { bytes_ += std::min(bytes, most_ - bytes_); }

  std::size_t most_;
  std::size_t bytes_;
};

// Whether the program has lately come back to the chunks that it left unfinished.
class SweepRecord {
 public:
  explicit SweepRecord(std::size_t capacity) : limit_(static_cast<std::int64_t>(capacity / 8)) {}

  [[nodiscard]] bool sparing_pays() const noexcept { return balance_ >= 0; }

  void continued(std::size_t chunk_bytes) noexcept { add(1, chunk_bytes); }
  void evicted(std::size_t chunk_bytes) noexcept { add(-1, chunk_bytes); }
  void continued_after_eviction(std::size_t chunk_bytes) noexcept { add(2, chunk_bytes); }

 private:
  void add(int weight, std::size_t bytes) noexcept {
    balance_ = std::clamp(balance_ + (weight * static_cast<std::int64_t>(bytes)), -limit_, limit_);
  }

  std::int64_t limit_;
  std::int64_t balance_ = 0;
};

}  // namespace h5jet::cache::lirs
