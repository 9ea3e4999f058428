#include "codec/blosc/compressor.h"

#include <array>

namespace h5jet::codec::blosc {
namespace {

struct Traits {
  const Stream* stream;
  unsigned format;          // its number in a chunk's flags
  std::size_t block_scale;  // the thorough compressors gain from longer blocks
};

const Traits& traits(Compressor compressor) {
  static constexpr std::array<Traits, 6> kTraits{
      {{&kBloscLz, 0, 1}, {&kLz4, 1, 1}, {&kLz4Hc, 1, 2}, {&kSnappy, 2, 1}, {&kZlib, 3, 2}, {&kZstd, 4, 2}}};
  return kTraits[static_cast<std::size_t>(compressor)];
}

}  // namespace

const Stream& stream_of(Compressor compressor) noexcept { return *traits(compressor).stream; }

int stream_level(Compressor compressor, unsigned level, Generation generation) noexcept {
  constexpr int kMaxZstdLevel = 22;
  const auto number = static_cast<int>(level);
  if (compressor == Compressor::kLz4) return generation == Generation::kBlosc1 ? 10 - number : 1;
  if (compressor == Compressor::kZstd) return level < kMaxLevel ? (2 * number) - 1 : kMaxZstdLevel;
  return number;
}

unsigned format_flags(Compressor compressor) noexcept { return traits(compressor).format << kFormatShift; }

std::size_t unsplit_block_bytes(Compressor compressor, unsigned level) noexcept {
  constexpr std::array<std::size_t, kMaxLevel + 1> kKiBByLevel{8, 16, 32, 64, 128, 128, 256, 256, 256, 256};
  const std::size_t scale = traits(compressor).block_scale;
  return kKiBByLevel[level] * kKiB * scale * (level == kMaxLevel ? scale : 1);
}

}  // namespace h5jet::codec::blosc
