// A sequence is a token with two four-bit lengths, literals, and a two-byte distance. A length of 15 continues in
// further bytes. The last sequence has only literals.
#include "codec/streams/lz4_decode.h"

#include "codec/endian.h"
#include "codec/streams/match_copy.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kContinued = 15;
constexpr std::size_t kMinMatch = 4;
constexpr std::size_t kDistanceBytes = 2;
constexpr std::size_t kStep = 16;

// The format keeps matches away from the end, and the library's decoder insists on it.
constexpr std::size_t kLastLiterals = 5;
constexpr std::size_t kLastMatchStart = 12;

struct Input {
  const std::byte* at;
  const std::byte* end;

  [[nodiscard]] std::size_t left() const { return static_cast<std::size_t>(end - at); }
  std::size_t byte() { return std::to_integer<std::size_t>(*at++); }

  std::size_t distance() {
    at += kDistanceBytes;
    return load_little<std::uint16_t>(at - kDistanceBytes);
  }

  // False if the input ends first.
  bool continue_length(std::size_t& length) {
    for (std::size_t more = length == kContinued ? 0xff : 0; more == 0xff; length += more) {
      if (at == end) return false;
      more = byte();
    }
    return true;
  }
};

}  // namespace

Written lz4_decode(ConstBytes in, Bytes out) noexcept {
  Input input{in.data(), in.data() + in.size()};
  auto* const start = reinterpret_cast<std::uint8_t*>(out.data());
  std::size_t size = 0;
  while (input.at != input.end) {
    const std::size_t token = input.byte();
    std::size_t literals = token / 16;
    std::size_t length = token % 16;
    std::size_t distance = 0;

    if (literals < kContinued && input.left() >= 2 * kStep && out.size() - size >= 4 * kStep) [[likely]] {
      std::memcpy(start + size, input.at, kStep);
      input.at += literals;
      size += literals;
      distance = input.distance();
      if (length < kContinued && distance >= kWord && distance <= size) [[likely]] {
        std::uint8_t* to = start + size;
        std::memcpy(to, to - distance, kWord);
        std::memcpy(to + kWord, to + kWord - distance, kWord);
        std::memcpy(to + (2 * kWord), to + (2 * kWord) - distance, 2);
        size += length + kMinMatch;
        continue;
      }
    } else {
      if (!input.continue_length(literals) || literals > input.left() || literals > out.size() - size) return {};
      if (literals <= kLongMatch && std::min(input.left(), out.size() - size) >= literals + kStride) {
        copy_strides(start + size, input.at, literals);
      } else {
        std::copy_n(input.at, literals, out.data() + size);
      }
      input.at += literals;
      size += literals;
      if (input.left() == 0) return size;
      if (input.left() <= kDistanceBytes + kLastLiterals || out.size() - size < kLastMatchStart) return {};
      distance = input.distance();
    }

    if (!input.continue_length(length)) return {};
    length += kMinMatch;
    if (distance == 0 || distance > size || length + kLastLiterals > out.size() - size) return {};
    copy_match(start + size, distance, length, out.size() - size);
    size += length;
  }
  return {};
}

}  // namespace h5jet::codec
