#include "codec/blosc/frame_encoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/bitshuffle.h"
#include "codec/shuffle.h"
#include "codec/writer.h"

namespace h5jet::codec::blosc {
namespace {

// Neither a chunk nor a split stream is compressed if it is shorter.
constexpr std::size_t kShortestStream = 32;

bool is_one_run(ConstBytes bytes) { return std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0; }

// A run of one byte is that byte's negative in place of the size, and a token unless it is zero.
void put_stream(Writer& writer, const Stream& stream, int level, ConstBytes in) {
  if (is_one_run(in)) {
    const auto value = std::to_integer<std::uint32_t>(in[0]);
    writer.little<std::uint32_t>(0U - value);
    if (value != 0) writer.byte(1);
    return;
  }
  Writer size(writer.take(kSizeBytes));
  size.little<std::uint32_t>(writer.take(encode_or_copy(stream, in, writer.rest(), level)).size());
}

}  // namespace

FrameEncoder::FrameEncoder(const Settings& settings, std::size_t block_bytes,
                           std::span<const std::size_t> shape) noexcept
    : settings_(settings),
      given_block_bytes_(block_bytes),
      stream_(&stream_of(settings.compressor)),
      stream_level_(stream_level(settings.compressor, settings.level, Generation::kBlosc2)) {
  std::size_t bytes = settings.element_size;
  for (const std::size_t length : shape) bytes = std::min(bytes * length, kMaxIntSizedBytes + 1);
  if (shape.empty() || bytes == 0 || bytes > kMaxIntSizedBytes) return;

  // The registered filter sizes its tiles as if for the byte shuffle, whichever shuffle it then uses.
  const std::size_t target = block_bytes != 0 ? block_bytes : this->block_bytes(bytes, Shuffle::kBytes);
  const Tiling tiling = choose_tiling(shape, target / settings.element_size);
  Blocking blocking{.block_bytes = settings.element_size, .plain_bytes = settings.element_size, .tiling = tiling};
  for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
    blocking.block_bytes *= tiling.block[axis];
    blocking.plain_bytes *= divide_up(tiling.shape[axis], tiling.block[axis]) * tiling.block[axis];
  }
  array_bytes_ = bytes;
  tiled_ = blocking;
}

// Whether each byte of an element gets a stream of its own.
bool FrameEncoder::splits(std::size_t block_bytes, Shuffle shuffle) const noexcept {
  constexpr unsigned kHighestSplitZstdLevel = 5;
  constexpr std::size_t kMostStreams = 16;
  const bool fast = settings_.compressor == Compressor::kBloscLz || settings_.compressor == Compressor::kLz4 ||
                    (settings_.compressor == Compressor::kZstd && settings_.level <= kHighestSplitZstdLevel);
  return fast && shuffle == Shuffle::kBytes && settings_.element_size <= kMostStreams &&
         block_bytes / settings_.element_size >= kShortestStream;
}

std::size_t FrameEncoder::block_bytes(std::size_t plain_bytes, Shuffle shuffle) const noexcept {
  constexpr std::array<std::size_t, kMaxLevel + 1> kStreamKiBByLevel{0, 32, 32, 32, 64, 64, 64, 128, 256, 512};
  const std::size_t element_size = settings_.element_size;
  if (plain_bytes < element_size) return 1;
  std::size_t size = given_block_bytes_;
  if (size == 0) {
    size = plain_bytes < 32 * kKiB ? plain_bytes : unsplit_block_bytes(settings_.compressor, settings_.level);
    if (settings_.level > 0 && splits(size, shuffle))
      size = std::min(kStreamKiBByLevel[settings_.level] * kKiB * element_size, 4 * kMiB);
  }
  return std::max<std::size_t>(std::min(size, plain_bytes) / element_size, 1) * element_size;
}

Blocking FrameEncoder::blocking_of(std::size_t plain_bytes) const noexcept {
  if (tiled_ && plain_bytes == array_bytes_) return *tiled_;
  return {.block_bytes = block_bytes(plain_bytes, settings_.shuffle), .plain_bytes = plain_bytes};
}

// Sizes that no input of up to `plain_bytes` exceeds. One just under 32 KiB is a single block at any level.
Blocking FrameEncoder::upper_bound(std::size_t plain_bytes) const noexcept {
  const Blocking tiled = tiled_ && array_bytes_ <= plain_bytes ? *tiled_ : Blocking{};
  return {.block_bytes = std::max(
              {block_bytes(plain_bytes, settings_.shuffle), std::min(plain_bytes, 32 * kKiB), tiled.block_bytes}),
          .plain_bytes = std::max(plain_bytes, tiled.plain_bytes)};
}

bool FrameEncoder::can_encode(std::size_t plain_bytes) const noexcept {
  const Blocking most = upper_bound(plain_bytes);
  return most.plain_bytes <= kMaxIntSizedBytes && most.block_bytes <= kMaxBlockBytes;
}

// Room for the chunk as it is, and for one stream that overshoots that before the compression is given up.
std::size_t FrameEncoder::max_encoded_bytes(std::size_t plain_bytes) const noexcept {
  const Blocking most = upper_bound(plain_bytes);
  return kMaxFrameOverhead + kBlosc2HeaderBytes + most.plain_bytes + kSizeBytes + stream_->bound(most.block_bytes);
}

// A tile, its shuffled form, and the bit shuffle's own work area.
std::size_t FrameEncoder::work_bytes(std::size_t plain_bytes) const noexcept {
  const std::size_t blocks =
      (tiled_ ? 1 : 0) + (settings_.shuffle != Shuffle::kNone ? 1 : 0) + (settings_.shuffle == Shuffle::kBits ? 1 : 0);
  return blocks * upper_bound(plain_bytes).block_bytes;
}

std::size_t FrameEncoder::context_bytes(std::size_t plain_bytes) const noexcept {
  return stream_->context_bytes(upper_bound(plain_bytes).block_bytes, stream_level_, Direction::kEncode);
}

// Only a tile is copied to `room`.
ConstBytes FrameEncoder::block_of(const Blocking& blocking, ConstBytes in, std::size_t index,
                                  Bytes room) const noexcept {
  if (!blocking.tiling) {
    const ConstBytes rest = in.subspan(index * blocking.block_bytes);
    return rest.first(std::min(rest.size(), blocking.block_bytes));
  }
  extract_tile(*blocking.tiling, settings_.element_size, index, in, room.first(blocking.block_bytes));
  return room.first(blocking.block_bytes);
}

ConstBytes FrameEncoder::shuffled(ConstBytes block, Bytes work) const noexcept {
  if (settings_.shuffle == Shuffle::kBytes && settings_.element_size > 1) {
    shuffle_buffer(block, settings_.element_size, work.data());
  } else if (settings_.shuffle == Shuffle::kBits) {
    bitshuffle(block, settings_.element_size, work.data(), &work[block.size()]);
  } else {
    return block;
  }
  return work.first(block.size());
}

// Writes what follows the chunk's header, and gives the chunk's size. Empty if that is more than it takes as it is.
Written FrameEncoder::encode_blocks(const Blocking& blocking, ConstBytes in, Bytes out, Bytes work) const noexcept {
  const std::size_t limit = kBlosc2HeaderBytes + blocking.plain_bytes;
  const std::size_t whole = blocking.block_bytes;
  const bool split = splits(whole, settings_.shuffle);
  if (blocking.blocks() * kSizeBytes > blocking.plain_bytes) return {};
  Writer writer(out, kBlosc2HeaderBytes);
  Writer offsets(writer.take(blocking.blocks() * kSizeBytes));
  for (std::size_t index = 0; index < blocking.blocks(); ++index) {
    const ConstBytes block = shuffled(block_of(blocking, in, index, work), work.subspan(blocking.tiling ? whole : 0));
    const std::size_t part_bytes = split && block.size() == whole ? whole / settings_.element_size : block.size();
    offsets.little<std::uint32_t>(writer.offset());
    for (std::size_t at = 0; at < block.size(); at += part_bytes) {
      put_stream(writer, *stream_, stream_level_, block.subspan(at, part_bytes));
      if (writer.offset() > limit) return {};
    }
  }
  return writer.offset();
}

// Gives the chunk's size, which is 0 for zeros.
std::size_t FrameEncoder::encode_chunk(const Blocking& blocking, ConstBytes in, Bytes out, Bytes work) const noexcept {
  unsigned flags = 0;
  if (settings_.level > 0 && blocking.plain_bytes >= kShortestStream) {
    // Blosc2 cannot read zeros back unless they are whole elements.
    if (in[0] == std::byte{0} && in.size() % settings_.element_size == 0 && is_one_run(in)) return 0;
    flags = format_flags(settings_.compressor) | (splits(blocking.block_bytes, settings_.shuffle) ? 0 : kUnsplitFlag);
    if (const Written size = encode_blocks(blocking, in, out, work)) {
      write_chunk_header(settings_, blocking, flags, out.first(*size));
      return *size;
    }
  }
  const Bytes chunk = out.first(kBlosc2HeaderBytes + blocking.plain_bytes);
  write_chunk_header(settings_, blocking, flags | kRawFlag, chunk);
  for (std::size_t index = 0; index < blocking.blocks(); ++index) {
    const ConstBytes block = block_of(blocking, in, index, work);
    std::memcpy(&chunk[kBlosc2HeaderBytes + (index * blocking.block_bytes)], block.data(), block.size());
  }
  return chunk.size();
}

std::size_t FrameEncoder::encode(ConstBytes in, Bytes out, Bytes work) const noexcept {
  const Blocking blocking = blocking_of(in.size());
  const std::size_t stored_bytes = encode_chunk(blocking, in, out.subspan(chunk_offset(settings_, blocking)), work);
  return write_frame(settings_, blocking, stored_bytes, out);
}

}  // namespace h5jet::codec::blosc
