// When recently evicted chunks were last used. It may forget a chunk, or rarely mistake one for another.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace h5jet::cache {

class EvictionHistory {
 public:
  struct Memory {
    std::uint64_t last_use = 0;
    std::size_t progress = 0;
    bool demoted = false;
  };

  EvictionHistory() = default;
  EvictionHistory(const EvictionHistory&) = delete;
  EvictionHistory& operator=(const EvictionHistory&) = delete;
  ~EvictionHistory();

  // Called as residents come and go, these keep between two and eight slots for each.
  void grow_for(std::size_t residents);
  void shrink_for(std::size_t residents, std::uint64_t now) noexcept;

  // Both need an earlier `grow_for`. Recalling a chunk forgets it.
  void remember(std::uint64_t identity, Memory memory, std::uint64_t now) noexcept;
  std::optional<Memory> recall(std::uint64_t identity, std::uint64_t now) noexcept;

  [[nodiscard]] std::size_t bytes() const noexcept { return bucket_count_ * sizeof(Bucket); }

 private:
  struct Slot {
    std::uint32_t tag;       // 0 if empty; its low bits choose the bucket
    std::uint32_t last_use;  // modulo 2^32
    std::uint32_t progress : 31;
    std::uint32_t demoted : 1;
  };
  static constexpr std::size_t kWays = 8;
  static constexpr std::size_t kFewestBuckets = 32;
  using Bucket = std::array<Slot, kWays>;

  static std::uint64_t age_of(Slot slot, std::uint64_t now) noexcept;
  [[nodiscard]] Bucket& bucket_of(std::uint32_t tag) const noexcept { return buckets_[tag & (bucket_count_ - 1)]; }
  void store(Slot slot, std::uint64_t now) noexcept;

  Bucket* buckets_ = nullptr;  // from realloc, which can shrink it in place
  std::size_t bucket_count_ = 0;
};

}  // namespace h5jet::cache
