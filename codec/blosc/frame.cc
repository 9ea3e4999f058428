#include "codec/blosc/frame.h"

#include <string_view>

#include "codec/reader.h"

namespace h5jet::codec::blosc {
namespace {

using namespace std::string_view_literals;

// The header and trailer are MessagePack with a fixed layout, so each field's type tag is known.
template <class T>
std::size_t tagged(Reader& reader, std::string_view tag) {
  reader.expect(tag);
  return reader.big<T>();
}
std::size_t int16(Reader& reader) { return tagged<std::uint16_t>(reader, "\xd1"); }
std::size_t int32(Reader& reader) { return tagged<std::uint32_t>(reader, "\xd2"); }
std::size_t int64(Reader& reader) { return tagged<std::uint64_t>(reader, "\xd3"); }

Dimensions dimensions(Reader& reader, std::size_t rank, decltype(int32) read) {
  Dimensions values{};
  reader.require(reader.byte() == kArrayTag + rank);
  for (std::size_t axis = 0; axis < rank; ++axis) values[axis] = read(reader);
  return values;
}

Tiling parse_tiling(Reader& reader) {
  Tiling tiling;
  reader.expect("\x97\x00"sv);
  tiling.rank = reader.byte();
  reader.require(tiling.rank > 0 && tiling.rank <= kMaxRank);
  if (!reader.ok()) return {};
  tiling.shape = dimensions(reader, tiling.rank, int64);
  reader.require(dimensions(reader, tiling.rank, int32) == tiling.shape);  // of the one chunk
  tiling.block = dimensions(reader, tiling.rank, int32);
  for (std::size_t axis = 0; axis < tiling.rank; ++axis) {
    reader.require(tiling.block[axis] > 0 && tiling.block[axis] <= tiling.shape[axis]);
  }
  reader.take(tagged<std::uint32_t>(reader, "\x00\xdb"sv));  // the name of the element type
  return tiling;
}

// Reads the rest of the header.
std::optional<Tiling> parse_metalayers(Reader& reader, ConstBytes frame) {
  if (tagged<std::uint16_t>(reader, "\x93\xcd") == 7) {
    reader.expect("\xde\x00\x00\xdc\x00\x00"sv);
    return {};
  }
  reader.expect("\xde\x00\x01\xa4"sv);
  reader.expect("b2nd");
  const std::size_t offset = int32(reader);
  reader.expect("\xdc\x00\x01"sv);
  reader.require(offset == frame.size() - reader.rest().size());
  const std::size_t size = tagged<std::uint32_t>(reader, "\xc6");
  const std::size_t before = reader.rest().size();
  const Tiling tiling = parse_tiling(reader);
  reader.require(before - reader.rest().size() == size);
  return tiling;
}

// Gives the offset of the only chunk.
std::uint64_t parse_index(Reader& reader) {
  std::array<std::byte, sizeof(std::uint64_t)> offset{};
  std::array<std::byte, offset.size()> work{};
  const auto index = Chunk::parse(reader.rest(), Generation::kBlosc2);
  reader.require(index && index->element_size() == offset.size() && index->decode(offset, work) == offset.size());
  if (index) reader.take(index->stored_bytes());
  return load_little<std::uint64_t>(offset.data());
}

void parse_trailer(Reader& reader) {
  const std::size_t size = reader.rest().size();
  reader.expect("\x94\x01\x93\xcd\x00\x06\xde\x00\x00\xdc\x00\x00"sv);  // version 1, with no metadata
  reader.require(tagged<std::uint32_t>(reader, "\xce") == size);
  reader.expect("\xd8\x00"sv);
  reader.require(reader.rest().size() == kFingerprintBytes);
}

}  // namespace

std::optional<Frame> Frame::parse(ConstBytes in) noexcept {
  Frame frame;
  Reader reader(in);
  reader.expect("\x9e\xa8");
  reader.expect("b2frame\0"sv);
  const std::size_t header_bytes = int32(reader);
  reader.require(tagged<std::uint64_t>(reader, "\xcf") == in.size());
  reader.expect("\xa4\x12\x00"sv);  // version 2, 64-bit offsets, contiguous
  reader.take(2);                   // defaults for chunks yet to be written, like the other fields skipped below
  frame.plain_bytes = int64(reader);
  const std::size_t stored_bytes = int64(reader);
  frame.element_size = int32(reader);
  frame.block_bytes = int32(reader);
  reader.require(frame.element_size > 0 && frame.element_size <= kMaxIntSizedBytes);
  reader.require(frame.plain_bytes > 0 && int32(reader) == frame.plain_bytes);
  int16(reader);
  int16(reader);
  reader.expect("\xc2\xd8\x06");
  for (std::size_t slot = 0; slot < kFilterSlots; ++slot) reader.require(reader.byte() <= kTruncatePrecision);
  reader.take(kFilterFieldBytes - kFilterSlots);
  frame.tiling = parse_metalayers(reader, in);
  reader.require(in.size() - reader.rest().size() == header_bytes);

  frame.chunk = Chunk::parse(reader.take(stored_bytes), Generation::kBlosc2);
  const std::uint64_t offset = parse_index(reader);
  parse_trailer(reader);
  if (stored_bytes == 0) {
    reader.require(offset == kOffsetOfZeros && frame.block_bytes <= frame.plain_bytes);
  } else {
    reader.require(offset == 0 && frame.chunk && frame.chunk->plain_bytes() == frame.plain_bytes);
  }
  return reader.ok() ? std::optional(frame) : std::nullopt;
}

}  // namespace h5jet::codec::blosc
