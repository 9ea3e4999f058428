#include <algorithm>
#include <array>
#include <cstring>

#include "codec/streams/lz77.h"

namespace h5jet::codec::lz77 {
namespace {

constexpr std::size_t kWord = 8;
constexpr std::size_t kLongMatch = 64;

// How to fill words with a pattern that is shorter than one.
struct Repeat {
  std::uint64_t mask;
  std::uint64_t factor;
  std::size_t step;
};
constexpr auto kRepeats = [] {
  std::array<Repeat, kWord> repeats{};
  for (std::size_t period = 1; period < kWord; ++period) {
    repeats[period] = {.mask = (std::uint64_t{1} << (8 * period)) - 1, .factor = 0, .step = kWord / period * period};
    for (std::size_t at = 0; at < kWord; at += period) repeats[period].factor |= std::uint64_t{1} << (8 * at);
  }
  return repeats;
}();

// Each copy doubles the part that the next one can take.
void copy_match_exactly(std::uint8_t* to, std::size_t distance, std::size_t length) {
  const std::uint8_t* from = to - distance;
  if (distance == 1) {
    std::memset(to, *from, length);
    return;
  }
  for (std::size_t done = 0; done < length; done += distance, distance *= 2) {
    std::memcpy(to + done, from, std::min(distance, length - done));
  }
}

// May write past the match, but never past `room`.
inline void copy_match(std::uint8_t* to, std::size_t distance, std::size_t length, std::size_t room) {
  const std::uint8_t* from = to - distance;
  if (length > kLongMatch || room < kLongMatch + kWord) [[unlikely]] {
    copy_match_exactly(to, distance, length);
  } else if (distance >= kWord) {
    std::memcpy(to, from, kWord);
    std::memcpy(to + kWord, from + kWord, kWord);
    for (std::size_t at = 2 * kWord; at < length; at += kWord) std::memcpy(to + at, from + at, kWord);
  } else {
    const Repeat& repeat = kRepeats[distance];
    std::uint64_t word = 0;
    std::memcpy(&word, from, kWord);
    word = (word & repeat.mask) * repeat.factor;
    for (std::size_t at = 0; at < length; at += repeat.step) std::memcpy(to + at, &word, kWord);
  }
}

}  // namespace

template <Dialect kDialect>
Written decode(ConstBytes in, Bytes out) noexcept {
  constexpr bool kBlosc = kDialect == Dialect::kBloscLz;
  if (in.empty()) return {};
  const auto* from = reinterpret_cast<const std::uint8_t*>(in.data());
  const std::uint8_t* const end = from + in.size();
  auto* const start = reinterpret_cast<std::uint8_t*>(out.data());
  const auto left = [&from, end] { return static_cast<std::size_t>(end - from); };
  std::size_t size = 0;

  std::size_t control = *from++;
  if (kBlosc) control %= kMaxLiterals;  // the first byte's top bits are a marker
  for (;; control = *from++) {
    const std::size_t room = out.size() - size;
    if (control < kMaxLiterals) {
      const std::size_t count = control + 1;
      if (left() >= kMaxLiterals && room >= kMaxLiterals) [[likely]] {
        std::memcpy(start + size, from, kMaxLiterals);
      } else {
        if (count > left() || count > room) return {};
        std::memcpy(start + size, from, count);
      }
      from += count;
      size += count;
      if (from == end) return size;
      continue;
    }

    std::size_t length = (control >> kLengthShift) + kLengthBias;
    if (length == kLongLength + kLengthBias) {
      do {
        if (from == end) return {};
        length += *from++;
      } while (kBlosc && from[-1] == 0xff);
    }
    if (from == end) return {};
    std::size_t distance = (control % kMaxLiterals * 256) + *from++ + 1;
    if (kBlosc && distance == kWindow) {
      if (left() < 2) return {};
      distance += (from[0] * 256U) + from[1];
      from += 2;
    }
    if (distance > size || length > room) return {};
    copy_match(start + size, distance, length, room);
    size += length;
    if (from == end) return kBlosc ? std::nullopt : Written(size);  // BloscLZ must end in literals
  }
}

template Written decode<Dialect::kLzf>(ConstBytes in, Bytes out) noexcept;
template Written decode<Dialect::kBloscLz>(ConstBytes in, Bytes out) noexcept;

}  // namespace h5jet::codec::lz77
