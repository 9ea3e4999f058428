// Filter 32026: one Blosc2 frame. The parameters are a version, the block size, the element size, the
// chunk's size, the level, the shuffle, the compressor, and for a tiled chunk its rank and shape.
#include <algorithm>
#include <vector>

#include "codec/blosc/frame_encoder.h"
#include "codec/registry.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kMaxBlosc2ElementSize = 255;

// Empty for parameters that the registered filter refuses to encode with, or that ask for more than a shuffle.
std::optional<blosc::FrameEncoder> encoder_for(Parameters parameters, std::span<const std::size_t> shape) {
  if (parameters.size() < 6) return {};
  const std::size_t block_bytes = parameters[1];
  const std::size_t element_size = parameters[2];
  const unsigned level = parameters[4];
  const unsigned shuffle = parameters[5];
  const auto compressor = static_cast<blosc::Compressor>(parameter_or(parameters, 6, 0));
  if (element_size == 0 || level > blosc::kMaxLevel || shuffle > static_cast<unsigned>(blosc::Shuffle::kBits))
    return {};
  if (compressor == blosc::Compressor::kSnappy || block_bytes > kMaxIntSizedBytes) return {};
  if (block_bytes != 0 && block_bytes < element_size) return {};
  // Tiles are read back into a buffer of the size in the parameters, which must therefore hold the array.
  std::size_t room = parameters[3] / element_size;
  for (const std::size_t length : shape) room = length == 0 ? 0 : room / length;
  if (room == 0) return {};
  // Blosc2 takes larger elements as bytes. What that means for tiles depends on its version.
  if (element_size > kMaxBlosc2ElementSize && !shape.empty()) return {};
  const blosc::Settings settings{.compressor = compressor,
                                 .level = level,
                                 .shuffle = static_cast<blosc::Shuffle>(shuffle),
                                 .element_size = element_size <= kMaxBlosc2ElementSize ? element_size : 1};
  return blosc::FrameEncoder(settings, block_bytes, shape);
}

class Blosc2 final : public Filter {
 public:
  Blosc2(Parameters parameters, Parameters shape)
      : element_size_(parameters[2]),
        chunk_bytes_(parameters[3]),
        compressor_(parameter_or(parameters, 6, 0)),
        shape_(shape.begin(), shape.end()),
        encoder_(encoder_for(parameters, shape_)) {}

  // Where the tiles are not known, padding can at most double each axis.
  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override {
    return can_encode(plain_bytes) ? encoder_->max_encoded_bytes(plain_bytes) : (plain_bytes << shape_.size()) + kKiB;
  }

  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes, Direction direction) const noexcept override {
    return direction == Direction::kEncode && encoder_ ? encoder_->work_bytes(plain_bytes)
                                                       : 2 * std::min(plain_bytes, blosc::kMaxBlockBytes);
  }

  [[nodiscard]] std::size_t context_bytes(std::size_t plain_bytes, Direction direction) const noexcept override {
    return direction == Direction::kEncode && encoder_ ? encoder_->context_bytes(plain_bytes)
                                                       : blosc::decode_context_bytes(plain_bytes);
  }

  // Early versions of the registered filter know no tiles, so a tiled dataset gets a trial with several, some padded.
  [[nodiscard]] std::vector<unsigned> trial_parameters() const override {
    constexpr unsigned kVersion = 1;
    constexpr unsigned kLevel = 5;
    constexpr auto kShuffle = static_cast<unsigned>(blosc::Shuffle::kBytes);
    if (shape_.empty()) return {kVersion, 0, kTrialElementSize, kTrialBytes, kLevel, kShuffle, compressor_};
    constexpr unsigned kTileBytes = 4096;
    constexpr unsigned kRows = 11;
    constexpr unsigned kColumns = kTrialBytes / kTrialElementSize / kRows;
    static_assert(kRows * kColumns * kTrialElementSize == kTrialBytes);
    return {kVersion, kTileBytes, kTrialElementSize, kTrialBytes, kLevel, kShuffle, compressor_, 2, kRows, kColumns};
  }

  [[nodiscard]] bool can_encode(std::size_t plain_bytes) const noexcept override {
    return encoder_ && encoder_->can_encode(plain_bytes);
  }

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    return encoder_ ? Written(encoder_->encode(in, out, work)) : std::nullopt;
  }

  [[nodiscard]] Written decode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    const auto frame = blosc::Frame::parse(in);
    if (!frame) return {};
    if (frame->tiling) {
      if (frame->element_size != element_size_ || !matches(*frame->tiling)) return {};
      return blosc::decode_tiled(*frame, *frame->tiling, out.first(std::min(out.size(), chunk_bytes_)), work);
    }
    if (frame->chunk) return frame->chunk->decode(out, work);
    if (frame->plain_bytes > out.size() || frame->plain_bytes % frame->element_size != 0) return {};
    std::ranges::fill(out.first(frame->plain_bytes), std::byte{0});
    return frame->plain_bytes;
  }

 private:
  [[nodiscard]] bool matches(const blosc::Tiling& tiling) const {
    return shape_.empty() || std::ranges::equal(shape_, std::span(tiling.shape).first(tiling.rank));
  }

  std::size_t element_size_;
  std::size_t chunk_bytes_;
  unsigned compressor_;
  std::vector<std::size_t> shape_;
  std::optional<blosc::FrameEncoder> encoder_;
};

}  // namespace

std::unique_ptr<Filter> make_blosc2(Parameters parameters) {
  constexpr std::size_t kRankIndex = 7;
  constexpr unsigned kDelta = 3;
  if (parameters.size() < 4 || parameter_or(parameters, 5, 0) == kDelta) return nullptr;
  const unsigned compressor = parameter_or(parameters, 6, 0);
  if (compressor > static_cast<unsigned>(blosc::Compressor::kZstd)) return nullptr;
  Parameters shape;
  if (parameters.size() > kRankIndex) {
    const std::size_t rank = parameters[kRankIndex];
    if (rank < 2 || rank > blosc::kMaxRank || parameters.size() <= kRankIndex + rank) return nullptr;
    shape = parameters.subspan(kRankIndex + 1, rank);
  }
  return std::make_unique<Blosc2>(parameters, shape);
}

}  // namespace h5jet::codec
