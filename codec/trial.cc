#include "codec/trial.h"

#include <cstdint>

#include "codec/endian.h"

namespace h5jet::codec {
namespace {

std::uint32_t scramble(std::uint32_t number) {
  const std::uint32_t mixed = (number + 1) * 0x9e3779b1U;
  return (mixed ^ mixed >> 15U) * 0x85ebca6bU;
}

}  // namespace

// Short runs of recurring values, with a little noise.
std::vector<std::byte> trial_chunk() {
  constexpr std::uint32_t kRunLength = 6;
  constexpr std::uint32_t kDistinctValues = 97;
  constexpr std::uint32_t kNoiseEvery = 5;
  std::vector<std::byte> chunk(kTrialBytes);
  for (std::uint32_t i = 0; i < kTrialBytes / kTrialElementSize; ++i) {
    const std::uint32_t noise = i % kNoiseEvery == 0 ? scramble(i) >> 28U : 0;
    store_little(scramble(i / kRunLength % kDistinctValues) ^ noise, &chunk[std::size_t{i} * kTrialElementSize]);
  }
  return chunk;
}

}  // namespace h5jet::codec
