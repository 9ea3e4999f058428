#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "codec/endian.h"
#include "codec/streams/lz77.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace lz77 {
namespace {

constexpr std::size_t kMinMatch = 3;
constexpr std::size_t kMinFarMatch = 6;
constexpr std::size_t kMaxLzfMatch = kLengthBias + kLongLength + 0xff;
constexpr std::size_t kTail = 4;  // the search stops this far from the end, so that its loads need no checks
constexpr unsigned kMaxHashBits = 14;

// Appends to a stream. Each call is false if the output is full.
template <Dialect kDialect>
class Writer {
 public:
  Writer(ConstBytes in, Bytes out) : in_(in), to_(out.data()), end_(to_ + out.size()) {}

  [[nodiscard]] const std::byte* position() const { return to_; }

  bool literals(std::size_t begin, std::size_t end) {
    // Matches often follow each other with few literals or none, which is too erratic to branch on.
    if (end - begin <= kMaxLiterals && room() > kMaxLiterals && in_.size() - begin >= kMaxLiterals) [[likely]] {
      *to_ = static_cast<std::byte>(end - begin - 1);
      std::memcpy(to_ + 1, &in_[begin], kMaxLiterals);
      to_ += end - begin + static_cast<std::size_t>(begin != end);
      return true;
    }
    while (begin < end) {
      const std::size_t count = std::min(end - begin, kMaxLiterals);
      if (room() > kMaxLiterals && in_.size() - begin >= kMaxLiterals) [[likely]] {
        std::memcpy(to_ + 1, &in_[begin], kMaxLiterals);
      } else {
        if (room() <= count) return false;
        std::memcpy(to_ + 1, &in_[begin], count);
      }
      put(count - 1);
      to_ += count;
      begin += count;
    }
    return true;
  }

  bool match(std::size_t length, std::size_t distance) {
    constexpr bool kBlosc = kDialect == Dialect::kBloscLz;
    if (room() < (kBlosc ? 5 + (length / 0xff) : 3)) return false;
    const std::size_t near = std::min(distance, kWindow) - 1;
    length -= kLengthBias;
    put((std::min(length, kLongLength) << kLengthShift) + (near / 256));
    for (; kBlosc && length >= kLongLength + 0xff; length -= 0xff) put(0xff);
    *to_ = static_cast<std::byte>(length - kLongLength);
    to_ += static_cast<std::size_t>(length >= kLongLength);
    put(near);
    if (kBlosc && distance >= kWindow) {
      put((distance - kWindow) / 256);
      put(distance - kWindow);
    }
    return true;
  }

 private:
  [[nodiscard]] std::size_t room() const { return static_cast<std::size_t>(end_ - to_); }
  void put(std::size_t low_byte) { *to_++ = static_cast<std::byte>(low_byte); }

  ConstBytes in_;
  std::byte* to_;
  std::byte* end_;
};

inline std::size_t common_length(const std::byte* a, const std::byte* b, std::size_t limit) {
  std::size_t length = 0;
  for (; length + 8 <= limit; length += 8) {
    const std::uint64_t difference = load_little<std::uint64_t>(a + length) ^ load_little<std::uint64_t>(b + length);
    if (difference != 0) return length + (static_cast<std::size_t>(std::countr_zero(difference)) / 8);
  }
  while (length < limit && a[length] == b[length]) ++length;
  return length;
}

// Greedy matching with one candidate for each hash, in steps that grow while nothing matches.
template <Dialect kDialect>
Written encode(ConstBytes in, Bytes out) {
  constexpr bool kBlosc = kDialect == Dialect::kBloscLz;
  constexpr std::size_t kMaxDistance = kBlosc ? 0xffff : kWindow;
  constexpr std::size_t kHashed = kBlosc ? 4 : 3;
  constexpr std::uint32_t kPrefix = 0xffffffff >> (32 - (8 * kHashed));
  constexpr unsigned kMissesPerStep = 128;

  // Holds the low bits of positions. A stale one only costs a comparison.
  std::array<std::uint16_t, 1U << kMaxHashBits> recent;  // NOLINT(*-member-init): only the part in use is cleared
  const unsigned bits = std::clamp<unsigned>(std::bit_width(in.size()) + 1, 8, kMaxHashBits);
  std::fill_n(recent.begin(), 1U << bits, 0);
  const auto prefix = [in](std::size_t at) { return load_little<std::uint32_t>(&in[at]) & kPrefix; };
  const auto slot = [&](std::size_t at) -> std::uint16_t& { return recent[(prefix(at) * 2654435761U) >> (32 - bits)]; };

  Writer<kDialect> writer(in, out);
  std::size_t pending = 0;
  std::size_t misses = 0;
  for (std::size_t at = 1; at + kTail < in.size();) {
    const std::size_t distance =
        static_cast<std::uint16_t>(at - std::exchange(slot(at), static_cast<std::uint16_t>(at)));
    std::size_t length = 0;
    if (((prefix(at) ^ prefix(at - distance)) | (distance - 1 >= kMaxDistance)) == 0) {
      const std::size_t limit = in.size() - at - 1;
      // The shortest length is the commonest, and a branch for it lets the processor run ahead.
      length = in[at + kHashed] != in[at + kHashed - distance]
                   ? kHashed
                   : common_length(&in[at], &in[at - distance], kBlosc ? limit : std::min(limit, kMaxLzfMatch));
    }
    if (length < (kBlosc && distance >= kWindow ? kMinFarMatch : kMinMatch)) {
      at += 1 + (misses++ / kMissesPerStep);
      continue;
    }
    if (!writer.literals(pending, at) || !writer.match(length, distance)) return {};
    pending = at += length;
    misses = 0;
    if (at + kTail < in.size()) slot(at - 1) = static_cast<std::uint16_t>(at - 1);
  }
  if (!writer.literals(pending, in.size())) return {};
  return static_cast<std::size_t>(writer.position() - out.data());
}

Written encode_lzf(ConstBytes in, Bytes out, int) noexcept { return encode<Dialect::kLzf>(in, out); }

// Blosc stores a stream uncompressed if it shrinks little. A sample predicts that at a fraction of the cost.
Written encode_blosclz(ConstBytes in, Bytes out, int level) noexcept {
  constexpr std::size_t kSample = 4 * kKiB;
  constexpr std::array<std::size_t, 10> kWorthwhilePercent{0, 52, 68, 85, 85, 85, 85, 88, 92, 100};
  if (in.size() >= 4 * kSample && out.size() >= kSample) {
    const Bytes allowed = out.first(kSample * kWorthwhilePercent[static_cast<std::size_t>(level)] / 100);
    if (!encode<Dialect::kBloscLz>(in.subspan(in.size() / 4 * 3, kSample), allowed)) return {};
  }
  const Written size = encode<Dialect::kBloscLz>(in, out);
  if (size) out[0] |= std::byte{1U << kLengthShift};
  return size;
}

// Callers store the data uncompressed if it would grow.
std::size_t bound(std::size_t plain_bytes) noexcept { return plain_bytes; }

}  // namespace
}  // namespace lz77

constinit const Stream kLzf{lz77::decode<lz77::Dialect::kLzf>, lz77::encode_lzf, lz77::bound, no_context};
constinit const Stream kBloscLz{lz77::decode<lz77::Dialect::kBloscLz>, lz77::encode_blosclz, lz77::bound, no_context};

}  // namespace h5jet::codec
