#include "codec/blosc/chunk.h"

#include <algorithm>
#include <array>

#include "codec/bitshuffle.h"
#include "codec/reader.h"
#include "codec/shuffle.h"

namespace h5jet::codec::blosc {
namespace {

constexpr std::size_t kExtensionBytes = 16;
constexpr std::array<const Stream*, 8> kFormats{&kBloscLz, &kLz4, &kSnappy, &kZlib, &kZstd};

// Blosc2 writes a run of one byte as that byte's negative in place of the size, and a token unless it is zero.
bool decode_run(std::int32_t size, Reader& reader, Bytes out) {
  if (size < -0xff || (size < 0 && reader.byte() != 1)) return false;
  std::ranges::fill(out, static_cast<std::byte>(-size));
  return reader.ok();
}

}  // namespace

std::optional<Chunk> Chunk::parse(ConstBytes in, Generation generation) noexcept {
  Chunk chunk;
  Reader reader(in);
  const unsigned version = reader.byte();
  const unsigned stream_version = reader.byte();
  const unsigned flags = reader.byte();
  chunk.element_size_ = reader.byte();
  chunk.plain_bytes_ = reader.little<std::uint32_t>();
  chunk.block_bytes_ = reader.little<std::uint32_t>();
  chunk.stored_ = Reader(in).take(reader.little<std::uint32_t>());
  chunk.generation_ = generation;
  chunk.stream_ = kFormats[flags >> kFormatShift];
  chunk.split_ = (flags & kUnsplitFlag) == 0;
  chunk.raw_ = (flags & kRawFlag) != 0;
  if (!reader.ok() || chunk.element_size_ == 0 || chunk.stream_ == nullptr || (flags & kDeltaFlag) != 0) return {};
  if (chunk.block_bytes_ == 0 || chunk.block_bytes_ > chunk.plain_bytes_) return {};

  if (generation == Generation::kBlosc1) {
    reader.require(version == kBlosc1Version && chunk.parse_blosc1_flags(flags));
  } else {
    const bool extended = (flags & kShuffleFlag) != 0 && (flags & kBitshuffleFlag) != 0;
    reader.require(version == kBlosc2Version && extended && chunk.stream_ != &kSnappy);
    reader.require(chunk.parse_blosc2_extension(reader.take(kExtensionBytes)));
  }
  reader.require(stream_version == kStreamVersion);
  if (chunk.zeros_) {
    reader.require(!chunk.raw_);
    reader.require(chunk.stored_bytes() == chunk.header_bytes_ && chunk.plain_bytes_ % chunk.element_size_ == 0);
  } else if (chunk.raw_) {
    reader.require(chunk.stored_bytes() == chunk.header_bytes_ + chunk.plain_bytes_);
  } else {
    const std::size_t blocks = divide_up(chunk.plain_bytes_, chunk.block_bytes_);
    reader.require(chunk.stored_bytes() >= chunk.header_bytes_ + (blocks * kSizeBytes));
  }
  return reader.ok() ? std::optional(chunk) : std::nullopt;
}

bool Chunk::parse_blosc1_flags(unsigned flags) noexcept {
  const bool bytes = (flags & kShuffleFlag) != 0;
  const bool bits = (flags & kBitshuffleFlag) != 0;
  if (bytes) shuffle_ = Shuffle::kBytes;
  if (bits) shuffle_ = Shuffle::kBits;
  split_ = split_ && splittable(block_bytes_, element_size_);
  return !(bytes && bits);
}

bool Chunk::parse_blosc2_extension(ConstBytes extension) noexcept {
  constexpr unsigned kAllZeros = 0x10;
  header_bytes_ += kExtensionBytes;
  Reader reader(extension);
  Reader arguments(extension, kFilterSlots + 2);
  for (std::size_t slot = 0; slot < kFilterSlots; ++slot) {
    const unsigned filter = reader.byte();
    const unsigned argument = arguments.byte();
    if (filter == 0 || filter == kTruncatePrecision) continue;
    if (filter > static_cast<unsigned>(Shuffle::kBits) || argument != 0 || shuffle_ != Shuffle::kNone) return false;
    shuffle_ = static_cast<Shuffle>(filter);
  }
  const unsigned reserved = arguments.byte();
  const unsigned flags = arguments.byte();
  zeros_ = flags == kAllZeros;
  return arguments.ok() && reserved == 0 && (flags == 0 || zeros_);
}

bool Chunk::decode_streams(std::size_t index, Bytes out) const noexcept {
  const std::size_t streams = split_ && out.size() == block_bytes_ ? element_size_ : 1;
  const std::size_t offset = Reader(stored_, header_bytes_ + (index * kSizeBytes)).little<std::uint32_t>();
  if (offset < header_bytes_ || out.size() % streams != 0) return false;
  Reader reader(stored_, offset);
  const std::size_t part_bytes = out.size() / streams;
  for (std::size_t at = 0; at < out.size(); at += part_bytes) {
    const Bytes part = out.subspan(at, part_bytes);
    const auto size = reader.little<std::int32_t>();
    const bool decoded = size > 0 ? decode_or_copy(*stream_, reader.take(static_cast<std::size_t>(size)), part)
                                  : generation_ == Generation::kBlosc2 && decode_run(size, reader, part);
    if (!decoded) return false;
  }
  return true;
}

bool Chunk::decode_block(std::size_t index, Bytes out, Bytes work) const noexcept {
  if (zeros_) {
    std::ranges::fill(out, std::byte{0});
    return true;
  }
  if (raw_) {
    std::ranges::copy(stored_.subspan(header_bytes_ + (index * block_bytes_), out.size()), out.begin());
    return true;
  }
  if (out.size() > work.size()) return false;
  if (shuffle_ == Shuffle::kBytes && element_size_ > 1) {
    if (!decode_streams(index, work.first(out.size()))) return false;
    unshuffle_buffer(work.first(out.size()), element_size_, out.data());
    return true;
  }
  if (!decode_streams(index, out)) return false;
  if (shuffle_ == Shuffle::kBits &&
      (generation_ == Generation::kBlosc2 || blosc1_bitshuffles(out.size(), element_size_))) {
    bitunshuffle(out, element_size_, out.data(), work.data());
  }
  return true;
}

Written Chunk::decode(Bytes out, Bytes work) const noexcept {
  if (plain_bytes_ > out.size()) return {};
  for (std::size_t index = 0, at = 0; at < plain_bytes_; ++index, at += block_bytes_) {
    if (!decode_block(index, out.subspan(at, std::min(block_bytes_, plain_bytes_ - at)), work)) return {};
  }
  return plain_bytes_;
}

std::size_t decode_context_bytes(std::size_t plain_bytes) noexcept {
  return kZlib.context_bytes(plain_bytes, 0, Direction::kDecode) +
         kZstd.context_bytes(plain_bytes, 0, Direction::kDecode);
}

}  // namespace h5jet::codec::blosc
