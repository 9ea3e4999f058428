// Remembers, in four bytes each, which chunks were lately used without being kept.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <memory>
#include <new>

#include "cache/key.h"

namespace h5jet::cache {

// Safe from any thread. It forgets at random when crowded.
class History {
 public:
  explicit History(std::size_t budget)
      : size_(std::bit_floor(std::clamp<std::size_t>(budget / kBudgetPerSlot, 1, kMostSlots))),
        slots_(static_cast<std::uint32_t*>(std::calloc(size_, sizeof(std::uint32_t))), std::free) {
    if (!slots_) throw std::bad_alloc();
  }

  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(std::uint32_t); }

  // Notes the key, and says whether it was noted before.
  bool note(const Key& key) noexcept {
    return slot_of(key).exchange(mark_of(key), std::memory_order_relaxed) == mark_of(key);
  }

  [[nodiscard]] bool contains(const Key& key) const noexcept {
    return slot_of(key).load(std::memory_order_relaxed) == mark_of(key);
  }

 private:
  static std::uint32_t mark_of(const Key& key) { return static_cast<std::uint32_t>(key.hash() | 1U); }

  // Neighbouring chunks get neighbouring slots, so that a scan touches little memory.
  [[nodiscard]] std::atomic_ref<std::uint32_t> slot_of(const Key& key) const {
    const std::uint64_t block = Key{.array = key.array, .chunk = key.chunk / kBlock}.hash();
    return std::atomic_ref(slots_.get()[(block + (key.chunk % kBlock)) & (size_ - 1)]);
  }

  static constexpr std::size_t kBudgetPerSlot = 2048;
  static constexpr std::size_t kMostSlots = std::size_t{1} << 22U;
  static constexpr std::uint64_t kBlock = 256;

  std::size_t size_;
  std::unique_ptr<std::uint32_t, decltype(&std::free)> slots_;  // calloc leaves unused pages untouched
};

}  // namespace h5jet::cache
