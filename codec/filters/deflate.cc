// Filter 1: one zlib stream. The parameter is zlib's level.
//
// The aim is output about as small as zlib's at the requested level. The libdeflate level that achieves it depends on
// the data, so each chunk is sampled first. bench/codec_levels.py checks the tables below.
#include <algorithm>
#include <array>

#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

constexpr unsigned kMaxLevel = 9;
using Levels = std::array<int, kMaxLevel + 1>;

// On noisy data a longer search for matches gains little, least of all after the shuffle.
constexpr Levels kForNoisyPlanes{0, 2, 2, 2, 2, 3, 3, 6, 6, 6};
constexpr Levels kForNoisy{0, 2, 2, 3, 4, 4, 7, 8, 9, 9};
constexpr Levels kForRepetitive{0, 2, 2, 3, 6, 6, 7, 8, 9, 9};

// libdeflate's fastest level misses short matches and does not adapt block boundaries, so use it only on very noisy
// data.
constexpr int kFastestLevel = 1;
constexpr unsigned kFastestUpToLevel = 4;
constexpr std::size_t kFastestFromBytes = 128 * kKiB;

// Sampling a smaller chunk costs more than a faster level saves.
constexpr std::size_t kFewestSampledBytes = 2 * kKiB;

struct Texture {
  bool has_noise = false;
  bool mostly_repeats = false;
};

// Estimates compressibility by running LZ4 on evenly spaced samples.
Texture sample(ConstBytes in) {
  constexpr std::size_t kPieceBytes = kKiB;
  const std::size_t pieces = std::clamp<std::size_t>(in.size() / (16 * kPieceBytes), 4, 16);
  const std::size_t piece_bytes = std::min(kPieceBytes, in.size() / (2 * pieces));
  std::array<std::byte, 2 * kPieceBytes> out;  // NOLINT(*-member-init): never read
  Texture texture;
  std::size_t total = 0;
  for (std::size_t i = 0; i < pieces; ++i) {
    const std::size_t at = ((2 * i) + 1) * (in.size() - piece_bytes) / (2 * pieces);
    const std::size_t size = kLz4.encode(in.subspan(at, piece_bytes), out, 1).value_or(piece_bytes);
    texture.has_noise = texture.has_noise || 3 * size > piece_bytes;
    total += size;
  }
  texture.mostly_repeats = 4 * total <= pieces * piece_bytes;
  return texture;
}

class Deflate final : public StreamFilter {
 public:
  explicit Deflate(unsigned level) : StreamFilter(kZlib, static_cast<int>(level)), level_(level) {}

  void expect_shuffled_input() noexcept override { shuffled_ = true; }

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes) const noexcept override {
    return kZlib.encode(in, out, level_ == 0 ? 0 : choose_level(in));
  }

 private:
  [[nodiscard]] int choose_level(ConstBytes in) const {
    if (in.size() < kFewestSampledBytes) return kForRepetitive[level_];  // the most thorough of the tables
    const Texture texture = sample(in);
    if (!texture.has_noise) return kForRepetitive[level_];
    if (!shuffled_) return kForNoisy[level_];
    const bool hurried = level_ <= kFastestUpToLevel;
    if (texture.mostly_repeats) return (hurried ? kForNoisyPlanes : kForRepetitive)[level_];
    return hurried && in.size() >= kFastestFromBytes ? kFastestLevel : kForNoisyPlanes[level_];
  }

  unsigned level_;
  bool shuffled_ = false;
};

}  // namespace

std::unique_ptr<Filter> make_deflate(Parameters parameters) {
  if (parameters.size() != 1 || parameters[0] > kMaxLevel) return nullptr;
  return std::make_unique<Deflate>(parameters[0]);
}

}  // namespace h5jet::codec
