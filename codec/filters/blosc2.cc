// Filter 32026, for reads: one Blosc2 frame. The parameters are a version, the block size, the element size, the
// chunk's size, the level, the shuffle, the compressor, and for a tiled chunk its rank and shape.
#include <algorithm>
#include <vector>

#include "codec/blosc/encoder.h"
#include "codec/blosc/frame.h"
#include "codec/registry.h"

namespace h5jet::codec {
namespace {

class Blosc2 final : public ReadOnlyFilter {
 public:
  Blosc2(std::size_t element_size, std::size_t chunk_bytes, unsigned compressor, Parameters shape)
      : element_size_(element_size),
        chunk_bytes_(chunk_bytes),
        compressor_(compressor),
        shape_(shape.begin(), shape.end()) {}

  // Padding can at most double each axis.
  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override {
    return (plain_bytes << shape_.size()) + kKiB;
  }

  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes, Direction) const noexcept override {
    return 2 * std::min(plain_bytes, blosc::kMaxBlockBytes);
  }

  [[nodiscard]] std::size_t context_bytes(std::size_t plain_bytes, Direction) const noexcept override {
    return blosc::decode_context_bytes(plain_bytes);
  }

  [[nodiscard]] std::vector<unsigned> trial_parameters() const override {
    constexpr unsigned kVersion = 1;
    constexpr unsigned kLevel = 5;
    constexpr auto kShuffle = static_cast<unsigned>(blosc::Shuffle::kBytes);
    return {kVersion, 0, kTrialElementSize, kTrialBytes, kLevel, kShuffle, compressor_};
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
  return std::make_unique<Blosc2>(parameters[2], parameters[3], compressor, shape);
}

}  // namespace h5jet::codec
