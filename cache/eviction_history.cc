#include "cache/eviction_history.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <span>
#include <utility>

namespace h5jet::cache {
namespace {

constexpr std::uint64_t kMostProgress = INT32_MAX;

// Mixes again, since an identity may be as weak a hash as a chunk number.
std::uint32_t tag_of(std::uint64_t identity) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return std::max(static_cast<std::uint32_t>(((identity ^ (identity >> 32)) * kGoldenRatio) >> 32), 1U);
}

}  // namespace

EvictionHistory::~EvictionHistory() { std::free(buckets_); }

void EvictionHistory::grow_for(std::size_t residents) {
  const std::size_t old_count = bucket_count_;
  if (old_count * kWays >= 2 * residents) return;
  const std::size_t new_count = std::max(2 * old_count, kFewestBuckets);
  void* larger = std::realloc(buckets_, new_count * sizeof(Bucket));
  if (larger == nullptr) throw std::bad_alloc();
  buckets_ = static_cast<Bucket*>(larger);
  bucket_count_ = new_count;
  std::fill(buckets_ + old_count, buckets_ + new_count, Bucket{});
  for (std::size_t index = 0; index < old_count; ++index) {
    for (std::size_t way = 0; way < kWays; ++way) {
      Slot& slot = buckets_[index][way];
      if ((slot.tag & old_count) != 0) std::swap(slot, buckets_[index + old_count][way]);
    }
  }
}

void EvictionHistory::shrink_for(std::size_t residents, std::uint64_t now) noexcept {
  if (bucket_count_ <= kFewestBuckets || bucket_count_ * kWays <= 8 * residents) return;
  bucket_count_ /= 2;
  for (const Bucket& bucket : std::span(buckets_ + bucket_count_, bucket_count_)) {
    for (const Slot slot : bucket) {
      if (slot.tag != 0) store(slot, now);
    }
  }
  if (void* smaller = std::realloc(buckets_, bytes())) buckets_ = static_cast<Bucket*>(smaller);
}

void EvictionHistory::remember(std::uint64_t identity, Memory memory, std::uint64_t now) noexcept {
  store({.tag = tag_of(identity),
         .last_use = static_cast<std::uint32_t>(memory.last_use),
         .progress = static_cast<std::uint32_t>(std::min<std::uint64_t>(memory.progress, kMostProgress)),
         .demoted = memory.demoted},
        now);
}

std::optional<EvictionHistory::Memory> EvictionHistory::recall(std::uint64_t identity, std::uint64_t now) noexcept {
  const std::uint32_t tag = tag_of(identity);
  for (Slot& slot : bucket_of(tag)) {
    if (slot.tag != tag) continue;
    const Memory memory{.last_use = now - age_of(slot, now), .progress = slot.progress, .demoted = slot.demoted != 0};
    slot = {};
    return memory;
  }
  return std::nullopt;
}

std::uint64_t EvictionHistory::age_of(Slot slot, std::uint64_t now) noexcept {
  return slot.tag == 0 ? UINT64_MAX : static_cast<std::uint32_t>(now - slot.last_use);
}

void EvictionHistory::store(Slot slot, std::uint64_t now) noexcept {
  Slot& oldest = *std::ranges::max_element(bucket_of(slot.tag), {}, [now](Slot held) { return age_of(held, now); });
  if (age_of(slot, now) <= age_of(oldest, now)) oldest = slot;
}

}  // namespace h5jet::cache
