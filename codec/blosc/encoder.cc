#include "codec/blosc/encoder.h"

#include <algorithm>

#include "codec/bitshuffle.h"
#include "codec/endian.h"
#include "codec/shuffle.h"

namespace h5jet::codec::blosc {

Encoder::Encoder(Compressor compressor, unsigned level, Shuffle shuffle, std::size_t element_size) noexcept
    : compressor_(compressor),
      level_(level),
      shuffle_(shuffle),
      element_size_(element_size),
      stream_(&stream_of(compressor)),
      stream_level_(stream_level(compressor, level, Generation::kBlosc1)) {}

bool Encoder::splits(std::size_t block_bytes) const noexcept {
  return compressor_ != Compressor::kZstd && splittable(block_bytes, element_size_);
}

std::size_t Encoder::block_bytes(std::size_t plain_bytes) const noexcept {
  std::size_t size = unsplit_block_bytes(compressor_, level_);
  if (splits(size)) size = std::clamp(std::min(size, 256 * kKiB) * element_size_, 64 * kKiB, kMiB);
  size = std::min(size, plain_bytes);
  // Round to a multiple of eight elements, or Blosc1 skips the bit shuffle.
  const std::size_t unit = element_size_ * (shuffle_ == Shuffle::kBits ? kBitshuffleGroup : 1);
  return size >= unit ? size / unit * unit : size;
}

// Room for streams that shrink at all, and for one that overshoots before it is stored instead.
std::size_t Encoder::max_encoded_bytes(std::size_t plain_bytes) const noexcept {
  constexpr std::size_t kSizeFields = 64 * kSizeBytes;
  const std::size_t longest = std::min(plain_bytes, kMiB);
  return kHeaderBytes + plain_bytes + kSizeFields + (stream_->bound(longest) - longest);
}

std::size_t Encoder::work_bytes(std::size_t plain_bytes) const noexcept {
  if (shuffle_ == Shuffle::kNone) return 0;
  return (shuffle_ == Shuffle::kBits ? 2 : 1) * std::min(plain_bytes, block_bytes(kMiB));
}

std::size_t Encoder::context_bytes(std::size_t plain_bytes) const noexcept {
  return stream_->context_bytes(block_bytes(plain_bytes), stream_level_, Direction::kEncode);
}

ConstBytes Encoder::shuffled(ConstBytes block, Bytes work) const noexcept {
  if (shuffle_ == Shuffle::kBytes && element_size_ > 1) {
    shuffle_buffer(block, element_size_, work.data());
  } else if (shuffle_ == Shuffle::kBits && blosc1_bitshuffles(block.size(), element_size_)) {
    bitshuffle(block, element_size_, work.data(), &work[block.size()]);
  } else {
    return block;
  }
  return work.first(block.size());
}

Written Encoder::encode_blocks(ConstBytes in, Bytes out, Bytes work) const noexcept {
  const std::size_t whole = block_bytes(in.size());
  const std::size_t blocks = divide_up(in.size(), whole);
  std::size_t size = kHeaderBytes + (blocks * kSizeBytes);
  for (std::size_t index = 0; index < blocks; ++index) {
    const ConstBytes block = shuffled(in.subspan(index * whole, std::min(whole, in.size() - (index * whole))), work);
    const std::size_t part_bytes = block.size() == whole && splits(whole) ? whole / element_size_ : block.size();
    store_little(static_cast<std::uint32_t>(size), &out[kHeaderBytes + (index * kSizeBytes)]);
    for (std::size_t at = 0; at < block.size(); at += part_bytes) {
      if (size + kSizeBytes + stream_->bound(part_bytes) > out.size()) return {};
      const std::size_t stream_bytes =
          encode_or_copy(*stream_, block.subspan(at, part_bytes), out.subspan(size + kSizeBytes), stream_level_);
      store_little(static_cast<std::uint32_t>(stream_bytes), &out[size]);
      size += kSizeBytes + stream_bytes;
    }
  }
  return size;
}

Written Encoder::encode(ConstBytes in, Bytes out, Bytes work) const noexcept {
  const std::size_t whole = block_bytes(in.size());
  const Written size = encode_blocks(in, out.first(max_encoded_bytes(in.size())), work);
  // The output must be smaller than the input, not equal to it: see Filter::gives_up_on_noise.
  if (!size || *size >= in.size()) return {};

  unsigned flags = format_flags(compressor_);
  if (shuffle_ != Shuffle::kNone) flags |= shuffle_ == Shuffle::kBytes ? kShuffleFlag : kBitshuffleFlag;
  if (!splits(whole)) flags |= kUnsplitFlag;
  const auto first_word = kBlosc1Version | (kStreamVersion << 8U) | (flags << 16U) | (element_size_ << 24U);
  std::byte* header = out.data();
  for (const std::size_t word : {first_word, in.size(), whole, *size}) {
    store_little(static_cast<std::uint32_t>(word), header);
    header += kSizeBytes;
  }
  return size;
}

}  // namespace h5jet::codec::blosc
