#pragma once

#include <cstdint>

namespace h5jet::cache {

using ChunkId = std::uint64_t;

// Spreads every bit of `value` over the result (the finaliser of SplitMix64).
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

struct Key {
  std::uint64_t array = 0;  // its stable id
  ChunkId chunk = 0;

  [[nodiscard]] std::uint64_t hash() const { return mix(mix(array) + chunk); }
  friend bool operator==(const Key&, const Key&) = default;
};

}  // namespace h5jet::cache
