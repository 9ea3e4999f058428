// Filter 4, for reads: the decoded size (4 bytes, little-endian), then a CCSDS 121 stream. The parameters are the
// options, the pixels in a block, the bits in a pixel and the pixels in a scan line.
//
// libaec's szip layer allocates a copy of the chunk, so this drives its streaming decoder instead.
#include <libaec.h>

#include <algorithm>

#include "codec/context_pool.h"
#include "codec/reader.h"
#include "codec/registry.h"
#include "codec/shuffle.h"

namespace h5jet::codec {
namespace {

constexpr unsigned kMsbOption = 16;
constexpr unsigned kNearestNeighbourOption = 32;
constexpr unsigned kMaxBlockPixels = 32;
constexpr unsigned kMaxLinePixels = 4096;

bool decode_into(aec_stream& stream, Bytes out) {
  stream.next_out = reinterpret_cast<unsigned char*>(out.data());
  stream.avail_out = out.size();
  return aec_decode(&stream, AEC_FLUSH) == AEC_OK && stream.avail_out == 0;
}

class Szip final : public ReadOnlyFilter {
 public:
  Szip(unsigned options, unsigned block_pixels, unsigned bits, unsigned line_pixels) {
    // Pixels of 32 and 64 bits are shuffled, and coded as bytes.
    if (bits >= 32) shuffle_size_ = bits / 8;
    settings_.bits_per_sample = bits >= 32 ? 8 : bits;
    settings_.block_size = block_pixels;
    settings_.rsi = static_cast<unsigned>(divide_up(line_pixels, block_pixels));
    if ((options & kMsbOption) != 0) settings_.flags |= AEC_DATA_MSB;
    if ((options & kNearestNeighbourOption) != 0) settings_.flags |= AEC_DATA_PREPROCESS;
    sample_bytes_ = std::bit_ceil(divide_up(settings_.bits_per_sample, 8));
    line_bytes_ = line_pixels * sample_bytes_;
    padded_line_bytes_ = sample_bytes_ * settings_.rsi * block_pixels;
  }

  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override {
    return sizeof(std::uint32_t) + plain_bytes;
  }

  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes, Direction) const noexcept override {
    return padded_line_bytes_ + (shuffle_size_ > 1 ? plain_bytes : 0);
  }

  [[nodiscard]] std::size_t context_bytes(std::size_t, Direction) const noexcept override { return 20 * kKiB; }

  [[nodiscard]] Written decode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    Reader reader(in);
    const std::size_t size = reader.little<std::uint32_t>();
    if (size == 0 || size > out.size() || size % (sample_bytes_ * shuffle_size_) != 0) return {};
    const Bytes samples = shuffle_size_ > 1 ? work.subspan(padded_line_bytes_, size) : out.first(size);
    if (!decode_samples(reader.rest(), samples, work.first(padded_line_bytes_))) return {};
    if (shuffle_size_ > 1) unshuffle_buffer(samples, shuffle_size_, out.data());
    return size;
  }

 private:
  [[nodiscard]] bool decode_samples(ConstBytes in, Bytes samples, Bytes line) const {
    aec_stream stream = settings_;
    stream.next_in = reinterpret_cast<const unsigned char*>(in.data());
    stream.avail_in = in.size();
    if (aec_decode_init(&stream) != AEC_OK) return false;
    const Owned<aec_stream, aec_decode_end> open(&stream);
    if (line_bytes_ == padded_line_bytes_) return decode_into(stream, samples);
    for (std::size_t at = 0; at < samples.size(); at += line_bytes_) {
      if (!decode_into(stream, line)) return false;
      std::copy_n(line.begin(), std::min(line_bytes_, samples.size() - at), &samples[at]);
    }
    return true;
  }

  aec_stream settings_{};
  std::size_t shuffle_size_ = 1;
  std::size_t sample_bytes_;
  std::size_t line_bytes_;
  std::size_t padded_line_bytes_;  // each line is coded as whole blocks
};

}  // namespace

std::unique_ptr<Filter> make_szip(Parameters parameters) {
  if (parameters.size() != 4) return nullptr;
  const unsigned block_pixels = parameters[1];
  const unsigned bits = parameters[2];
  const unsigned line_pixels = parameters[3];
  if (block_pixels == 0 || block_pixels > kMaxBlockPixels || block_pixels % 2 != 0) return nullptr;
  if (bits == 0 || (bits > 32 && bits != 64) || line_pixels == 0 || line_pixels > kMaxLinePixels) return nullptr;
  return std::make_unique<Szip>(parameters[0], block_pixels, bits, line_pixels);
}

}  // namespace h5jet::codec
