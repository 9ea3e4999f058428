#include "freespace/object_header.h"

#include <algorithm>
#include <array>
#include <bit>

#include "freespace/superblock.h"
#include "h5jet/record.h"

namespace h5jet::freespace {
namespace {

constexpr std::size_t kBytesRead = 512;
constexpr std::uint32_t kHeaderSignature = 0x5244484f;  // "OHDR", from version 2
constexpr unsigned kLayoutMessage = 8;
constexpr std::uint8_t kContiguous = 1;

// Of a version 2 header.
constexpr unsigned kSizeWidthBits = 0x03;
constexpr unsigned kHasOrder = 0x04;
constexpr unsigned kHasAttributeLimits = 0x10;
constexpr unsigned kHasTimes = 0x20;

// Each begins with its type and two bytes for the size of its body.
struct Messages {
  ConstBytes bytes;
  std::size_t type_width = 0;
  std::size_t head_size = 0;
};

std::uint64_t number(ConstBytes bytes, std::size_t offset, std::size_t width) {
  std::uint64_t value = 0;
  while (width-- > 0) value = (value << 8) | std::to_integer<std::uint64_t>(bytes[offset + width]);
  return value;
}

ConstBytes at_most(ConstBytes bytes, std::uint64_t size) {
  return bytes.first(std::min<std::uint64_t>(bytes.size(), size));
}

std::optional<Messages> first_messages(std::span<const std::byte, kBytesRead> bytes) {
  const ConstRecordView prefix(bytes, std::endian::little);
  if (prefix.get<std::uint8_t>(0) == 1) {
    return Messages{at_most(bytes.subspan(16), prefix.get<std::uint32_t>(8)), 2, 8};
  }
  if (prefix.get<std::uint32_t>(0) != kHeaderSignature || prefix.get<std::uint8_t>(4) != 2) return std::nullopt;
  const unsigned flags = prefix.get<std::uint8_t>(5);
  const std::size_t size_at = 6 + ((flags & kHasTimes) != 0 ? 16 : 0) + ((flags & kHasAttributeLimits) != 0 ? 4 : 0);
  const std::size_t width = std::size_t{1} << (flags & kSizeWidthBits);
  return Messages{at_most(bytes.subspan(size_at + width), number(bytes, size_at, width)), 1,
                  (flags & kHasOrder) != 0 ? 6U : 4U};
}

ConstBytes find_layout(const Messages& messages) {
  for (ConstBytes rest = messages.bytes; rest.size() >= messages.head_size;) {
    const ConstBytes body = at_most(rest.subspan(messages.head_size), number(rest, messages.type_width, 2));
    if (number(rest, 0, messages.type_width) == kLayoutMessage) return body;
    rest = rest.subspan(messages.head_size + body.size());
  }
  return {};
}

// Before version 3 the size is not stored.
std::optional<Range> decode_contiguous(ConstBytes body) {
  const auto layout = ConstRecordView::over(body, 18, std::endian::little);
  if (!layout || layout->get<std::uint8_t>(1) != kContiguous) return std::nullopt;
  const auto version = layout->get<std::uint8_t>(0);
  if (version != 3 && version != 4) return std::nullopt;
  return Range{layout->get<std::uint64_t>(2), layout->get<std::uint64_t>(10)};
}

}  // namespace

ObjectHeaders::ObjectHeaders(const Disk& disk, std::uint64_t base)
    : disk_(disk), base_(base), readable_(has_eight_byte_fields(disk, base)) {}

std::optional<Range> ObjectHeaders::contiguous_storage(std::uint64_t address) const {
  std::array<std::byte, kBytesRead> bytes{};
  if (!readable_ || address >= kLargestOffset || !disk_.read(base_ + address, bytes)) return std::nullopt;
  const std::optional<Messages> messages = first_messages(bytes);
  const std::optional<Range> storage = messages ? decode_contiguous(find_layout(*messages)) : std::nullopt;
  // The address of values that are not allocated, or lie in other files, is all ones.
  if (!storage || std::max(storage->offset, storage->size) >= kLargestOffset) return std::nullopt;
  return Range{base_ + storage->offset, storage->size};
}

}  // namespace h5jet::freespace
