// Copies LZ77 matches, which may overlap their own output.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace h5jet::codec {

inline constexpr std::size_t kWord = 8;
inline constexpr std::size_t kStride = 32;
inline constexpr std::size_t kLongMatch = 256;

// How to fill words with a pattern that is shorter than one.
struct Repeat {
  std::uint64_t mask;
  std::uint64_t factor;
  std::size_t step;
};
inline constexpr auto kRepeats = [] {
  std::array<Repeat, kWord> repeats{};
  for (std::size_t period = 1; period < kWord; ++period) {
    repeats[period] = {.mask = (std::uint64_t{1} << (8 * period)) - 1, .factor = 0, .step = kWord / period * period};
    for (std::size_t at = 0; at < kWord; at += period) repeats[period].factor |= std::uint64_t{1} << (8 * at);
  }
  return repeats;
}();

// Each copy doubles the part that the next one can take.
[[gnu::noinline]] inline void copy_match_exactly(std::uint8_t* to, std::size_t distance, std::size_t length) {
  const std::uint8_t* from = to - distance;
  if (distance == 1) {
    std::memset(to, *from, length);
    return;
  }
  for (std::size_t done = 0; done < length; done += distance, distance *= 2) {
    std::memcpy(to + done, from, std::min(distance, length - done));
  }
}

// Copies at least one stride, and up to a stride too much. `from` is at least half a stride away.
inline void copy_strides(void* to, const void* from, std::size_t length) {
  std::size_t at = 0;
  do {
    for (const std::size_t end = at + kStride; at < end; at += kStride / 2) {
      std::memcpy(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at, kStride / 2);
    }
  } while (at < length);
}

// May write past the match, but never past `room`.
[[gnu::always_inline]] inline void copy_match(std::uint8_t* to, std::size_t distance, std::size_t length,
                                              std::size_t room) {
  const std::uint8_t* from = to - distance;
  if (length > kLongMatch || room < length + kStride) [[unlikely]] {
    copy_match_exactly(to, distance, length);
  } else if (distance >= kStride / 2) {
    copy_strides(to, from, length);
  } else if (distance >= kWord) {
    std::memcpy(to, from, kWord);
    std::memcpy(to + kWord, from + kWord, kWord);
    for (std::size_t at = 2 * kWord; at < length; at += kWord) std::memcpy(to + at, from + at, kWord);
  } else {
    const Repeat& repeat = kRepeats[distance];
    std::uint64_t word = 0;
    std::memcpy(&word, from, kWord);
    word = (word & repeat.mask) * repeat.factor;
    for (std::size_t at = 0; at < length; at += 3 * repeat.step) {
      for (std::size_t i = 0; i < 3; ++i) std::memcpy(to + at + (i * repeat.step), &word, kWord);
    }
  }
}

}  // namespace h5jet::codec
