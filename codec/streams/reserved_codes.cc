#include "codec/streams/reserved_codes.h"

#include <array>
#include <cstdint>

#include "codec/endian.h"

namespace h5jet::codec {
namespace {

enum class Kind : std::uint8_t { kLiteral, kMatch, kEnd, kReserved };

struct Code {
  Kind kind;
  std::uint8_t bits;  // with the extra bits that follow it
};

constexpr unsigned reversed(unsigned value, unsigned bits) {
  unsigned result = 0;
  for (unsigned i = 0; i < bits; ++i) result |= ((value >> i) & 1U) << (bits - 1 - i);
  return result;
}

// The fixed codes of RFC 1951, section 3.2.6, by the next bits of the stream.
constexpr auto kLiteralsAndLengths = [] {
  std::array<Code, 256> codes{};
  for (unsigned next = 0; next < codes.size(); ++next) {
    const unsigned code = reversed(next, 8);
    const bool is_short = code < 0x30;
    const unsigned symbol = is_short ? 256 + (code / 2) : 280 + code - 0xc0;
    const unsigned extra = symbol < 265 || symbol >= 285 ? 0 : (symbol - 261) / 4;
    if (is_short || (code >= 0xc0 && code < 0xc8)) {
      const Kind kind = symbol > 285 ? Kind::kReserved : Kind::kMatch;
      codes[next] = {symbol == 256 ? Kind::kEnd : kind, static_cast<std::uint8_t>((is_short ? 7 : 8) + extra)};
    } else {
      codes[next] = {Kind::kLiteral, static_cast<std::uint8_t>(code < 0xc0 ? 8 : 9)};
    }
  }
  return codes;
}();

constexpr auto kDistances = [] {
  std::array<Code, 32> codes{};
  for (unsigned next = 0; next < codes.size(); ++next) {
    const unsigned symbol = reversed(next, 5);
    const unsigned extra = symbol < 4 ? 0 : (symbol / 2) - 1;
    codes[next] = {symbol < 30 ? Kind::kMatch : Kind::kReserved, static_cast<std::uint8_t>(5 + extra)};
  }
  return codes;
}();

}  // namespace

bool uses_reserved_codes(ConstBytes zlib_stream) noexcept {
  constexpr unsigned kFixed = 1;
  constexpr unsigned kDynamic = 2;
  std::size_t position = 16;  // in bits, after the header
  // At least 25 bits. A valid stream ends in a four-byte checksum, so it never needs the zeros beyond.
  const auto peek = [&]() -> std::uint32_t {
    if ((position / 8) + 4 > zlib_stream.size()) return 0;
    return load_little<std::uint32_t>(&zlib_stream[position / 8]) >> (position % 8);
  };
  for (bool last = false; !last;) {
    const std::uint32_t header = peek();
    const unsigned type = (header >> 1U) % 4;
    if (type != kFixed) return type == kDynamic && ((header >> 3U) % 32 >= 30 || (header >> 8U) % 32 >= 30);
    last = header % 2 != 0;
    position += 3;
    for (Code code{}; code.kind != Kind::kEnd; position += code.bits) {
      code = kLiteralsAndLengths[peek() % kLiteralsAndLengths.size()];
      if (code.kind == Kind::kMatch) {
        position += code.bits;
        code = kDistances[peek() % kDistances.size()];
      }
      if (code.kind == Kind::kReserved) return true;
    }
  }
  return false;
}

}  // namespace h5jet::codec
