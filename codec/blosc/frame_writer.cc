#include "codec/blosc/frame_writer.h"

#include <array>
#include <charconv>
#include <string_view>

#include "codec/writer.h"

namespace h5jet::codec::blosc {
namespace {

using namespace std::string_view_literals;

// MessagePack's integers, each behind its type tag.
void put_int32(Writer& writer, std::size_t value) {
  writer.text("\xd2");
  writer.big<std::uint32_t>(value);
}

void put_int64(Writer& writer, std::size_t value) {
  writer.text("\xd3");
  writer.big<std::uint64_t>(value);
}

void put_dimensions(Writer& writer, const Dimensions& values, std::size_t rank, decltype(put_int32) put) {
  writer.byte(kArrayTag + rank);
  for (std::size_t axis = 0; axis < rank; ++axis) put(writer, values[axis]);
}

// Both headers have this field. The shuffle takes the last slot, and nothing has an argument.
void put_filters(Writer& writer, const Settings& settings) {
  writer.zeros(kFilterSlots - 1);
  writer.byte(static_cast<unsigned>(settings.shuffle));
  writer.byte(static_cast<unsigned>(settings.compressor));
  writer.zeros(kFilterFieldBytes - kFilterSlots - 1);
}

void put_tiling(Writer& writer, const Tiling& tiling, std::size_t element_size) {
  writer.text("\x97\x00"sv);
  writer.byte(tiling.rank);
  put_dimensions(writer, tiling.shape, tiling.rank, put_int64);
  put_dimensions(writer, tiling.shape, tiling.rank, put_int32);  // of the one chunk
  put_dimensions(writer, tiling.block, tiling.rank, put_int32);

  // NumPy's name for an opaque type of that size.
  std::array<char, 8> name{'|', 'V'};
  const std::string_view type(name.data(), std::to_chars(&name[2], name.data() + name.size(), element_size).ptr);
  writer.text("\x00\xdb"sv);
  writer.big<std::uint32_t>(type.size());
  writer.text(type);
}

void put_metalayers(Writer& writer, const std::optional<Tiling>& tiling, std::size_t element_size) {
  if (!tiling) {
    writer.text("\x93\xcd\x00\x07\xde\x00\x00\xdc\x00\x00"sv);
    return;
  }
  constexpr std::string_view kOneValue = "\xdc\x00\x01"sv;
  writer.text("\x93\xcd\x00\x11\xde\x00\x01\xa4"sv);
  writer.text("b2nd");
  put_int32(writer, writer.offset() + 1 + kSizeBytes + kOneValue.size());  // where that value is
  writer.text(kOneValue);
  writer.text("\xc6");
  Writer size(writer.take(kSizeBytes));
  const std::size_t start = writer.offset();
  put_tiling(writer, *tiling, element_size);
  size.big<std::uint32_t>(writer.offset() - start);
}

struct FrameSizes {
  std::size_t header = 0;
  std::size_t chunk = 0;
  std::size_t frame = 0;
};

// Gives the header's size, which does not depend on `sizes`.
std::size_t write_frame_header(const Settings& settings, const Blocking& blocking, const FrameSizes& sizes, Bytes out) {
  Writer writer(out);
  writer.text("\x9e\xa8");
  writer.text("b2frame\0"sv);
  put_int32(writer, sizes.header);
  writer.text("\xcf");
  writer.big<std::uint64_t>(sizes.frame);
  writer.text("\xa4\x12\x00"sv);  // version 2, 64-bit offsets, contiguous
  writer.byte((settings.level << 4U) | static_cast<unsigned>(settings.compressor));
  writer.text("\x03");  // the default rule for splitting blocks
  put_int64(writer, blocking.plain_bytes);
  put_int64(writer, sizes.chunk);
  put_int32(writer, settings.element_size);
  put_int32(writer, blocking.block_bytes);
  put_int32(writer, blocking.plain_bytes);
  writer.text("\xd1\x00\x00\xd1\x00\x01"sv);  // threads to compress and to decompress with
  writer.text("\xc2\xd8\x06");
  put_filters(writer, settings);
  put_metalayers(writer, blocking.tiling, settings.element_size);
  return writer.offset();
}

// The index is an uncompressed chunk of offsets.
void put_index(Writer& writer, std::uint64_t offset) {
  constexpr Settings kSettings{.shuffle = Shuffle::kBytes, .element_size = sizeof offset};
  const Bytes index = writer.take(kBlosc2HeaderBytes + sizeof offset);
  write_chunk_header(kSettings, {.block_bytes = sizeof offset, .plain_bytes = sizeof offset}, kRawFlag, index);
  store_little(offset, &index[kBlosc2HeaderBytes]);
}

void put_trailer(Writer& writer) {
  const std::size_t start = writer.offset();
  writer.text("\x94\x01\x93\xcd\x00\x06\xde\x00\x00\xdc\x00\x00\xce"sv);  // version 1, with no metadata
  Writer size(writer.take(kSizeBytes));
  writer.text("\xd8\x00"sv);
  writer.zeros(kFingerprintBytes);
  size.big<std::uint32_t>(writer.offset() - start);
}

}  // namespace

void write_chunk_header(const Settings& settings, const Blocking& blocking, unsigned flags, Bytes chunk) noexcept {
  Writer writer(chunk);
  writer.byte(kBlosc2Version);
  writer.byte(kStreamVersion);
  writer.byte(flags | kShuffleFlag | kBitshuffleFlag);  // both together mark the longer header
  writer.byte(settings.element_size);
  writer.little<std::uint32_t>(blocking.plain_bytes);
  writer.little<std::uint32_t>(blocking.block_bytes);
  writer.little<std::uint32_t>(chunk.size());
  put_filters(writer, settings);
}

std::size_t chunk_offset(const Settings& settings, const Blocking& blocking) noexcept {
  std::array<std::byte, kMaxFrameOverhead> header;
  return write_frame_header(settings, blocking, {}, header);
}

std::size_t write_frame(const Settings& settings, const Blocking& blocking, std::size_t stored_bytes,
                        Bytes out) noexcept {
  const std::size_t header_bytes = chunk_offset(settings, blocking);
  Writer writer(out, header_bytes + stored_bytes);
  put_index(writer, stored_bytes == 0 ? kOffsetOfZeros : 0);
  put_trailer(writer);
  write_frame_header(settings, blocking, {.header = header_bytes, .chunk = stored_bytes, .frame = writer.offset()},
                     out);
  return writer.offset();
}

}  // namespace h5jet::codec::blosc
