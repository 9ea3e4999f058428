// Filter 32001: one Blosc chunk. The parameters are two version numbers, the element size, the chunk's size, and
// optionally the level, the shuffle and the compressor.
#include <algorithm>

#include "codec/blosc/encoder.h"
#include "codec/registry.h"

namespace h5jet::codec {
namespace {

constexpr unsigned kDefaultBloscLevel = 5;

class Blosc final : public Filter {
 public:
  explicit Blosc(const blosc::Encoder& encoder) : encoder_(encoder) {}

  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override {
    return encoder_.max_encoded_bytes(plain_bytes);
  }

  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes, Direction direction) const noexcept override {
    return direction == Direction::kEncode ? encoder_.work_bytes(plain_bytes)
                                           : std::min(plain_bytes, blosc::kMaxBlockBytes);
  }

  [[nodiscard]] std::size_t context_bytes(std::size_t plain_bytes, Direction direction) const noexcept override {
    return direction == Direction::kEncode ? encoder_.context_bytes(plain_bytes)
                                           : blosc::decode_context_bytes(plain_bytes);
  }

  [[nodiscard]] Written decode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    const auto chunk = blosc::Chunk::parse(in, blosc::Generation::kBlosc1);
    return chunk ? chunk->decode(out, work) : std::nullopt;
  }

  [[nodiscard]] bool can_encode(std::size_t plain_bytes) const noexcept override {
    return encoder_.compresses() && plain_bytes <= kMaxIntSizedBytes;
  }

  [[nodiscard]] bool gives_up_on_noise() const noexcept override { return true; }

  [[nodiscard]] std::vector<unsigned> trial_parameters() const override {
    constexpr unsigned kVersion = 2;
    constexpr auto kShuffle = static_cast<unsigned>(blosc::Shuffle::kBytes);
    const auto compressor = static_cast<unsigned>(encoder_.compressor());
    return {kVersion, kVersion, kTrialElementSize, kTrialBytes, kDefaultBloscLevel, kShuffle, compressor};
  }

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    return encoder_.encode(in, out, work);
  }

 private:
  blosc::Encoder encoder_;
};

}  // namespace

std::unique_ptr<Filter> make_blosc(Parameters parameters) {
  constexpr unsigned kMaxElementSize = 255;
  const unsigned element_size = parameter_or(parameters, 2, 0);
  const unsigned level = parameter_or(parameters, 4, kDefaultBloscLevel);
  const unsigned shuffle = parameter_or(parameters, 5, static_cast<unsigned>(blosc::Shuffle::kBytes));
  const unsigned compressor = parameter_or(parameters, 6, static_cast<unsigned>(blosc::Compressor::kBloscLz));
  if (element_size == 0 || level > blosc::kMaxLevel || shuffle > static_cast<unsigned>(blosc::Shuffle::kBits) ||
      compressor > static_cast<unsigned>(blosc::Compressor::kZstd)) {
    return nullptr;
  }
  return std::make_unique<Blosc>(blosc::Encoder(static_cast<blosc::Compressor>(compressor), level,
                                                static_cast<blosc::Shuffle>(shuffle),
                                                element_size <= kMaxElementSize ? element_size : 1));
}

}  // namespace h5jet::codec
