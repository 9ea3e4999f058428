#include "tools/header_values.h"

#include <set>

#include "metadata/fields.h"
#include "tools/stored_type.h"

namespace h5jet::tools {
namespace {

using metadata::Fields;

enum MessageType : std::uint8_t { kOldFillValue = 0x04, kFillValue = 0x05, kLayout = 0x08, kContinuation = 0x10 };
constexpr unsigned kSharedMessage = 0x02;
constexpr std::size_t kSignatureSize = 4;

struct Prefix {
  bool version_2 = false;
  std::size_t message_padding = 3;  // between a message's flags and its body
  std::uint64_t size = 16;
  std::uint64_t message_bytes = 0;  // in the first block
};

Prefix read_prefix(FileReader& file, std::uint64_t address) {
  constexpr unsigned kSizeWidthBits = 0x03;
  constexpr unsigned kHasMessageOrder = 0x04;
  constexpr unsigned kHasAttributeLimits = 0x10;
  constexpr unsigned kHasTimes = 0x20;
  const auto number_at = [&](std::uint64_t offset, std::size_t width) {
    return Fields(file.read(address + offset, width), file.format()).number(width);
  };
  if (number_at(0, 1) == 1) return {.message_bytes = number_at(8, 4)};
  const std::uint64_t flags = number_at(kSignatureSize + 1, 1);
  const std::size_t width = std::size_t{1} << (flags & kSizeWidthBits);
  const std::uint64_t offset =
      kSignatureSize + 2 + ((flags & kHasTimes) != 0 ? 16 : 0) + ((flags & kHasAttributeLimits) != 0 ? 4 : 0);
  return {.version_2 = true,
          .message_padding = (flags & kHasMessageOrder) != 0 ? 2U : 0U,
          .size = offset + width,
          .message_bytes = number_at(offset, width)};
}

std::vector<std::byte> take_copy(Fields& in, std::size_t size) {
  const ConstBytes bytes = in.take(size);
  return {bytes.begin(), bytes.end()};
}

// A message that has no value ends before the value's size.
void parse_message(std::uint64_t type, Fields body, std::size_t address_size, HeaderValues& values) {
  if (type == kOldFillValue) {
    values.old_fill_value = take_copy(body, body.number(4));
  } else if (type == kFillValue) {
    body.take(body.byte() < 3 ? 3 : 1);  // after the version: when to allocate and to fill
    values.fill_value = take_copy(body, body.number(4));
  } else if (type == kLayout && body.byte() >= 4 && body.byte() == H5D_VIRTUAL) {
    values.mappings = take_copy(body, address_size + kHeapIndexSize);
  }
}

}  // namespace

HeaderValues read_header_values(FileReader& file, std::uint64_t address) {
  const Prefix prefix = read_prefix(file, address);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> blocks{{address + prefix.size, prefix.message_bytes}};
  std::set<std::uint64_t> seen;  // damage can make a cycle
  HeaderValues values;
  while (!blocks.empty()) {
    const auto [start, size] = blocks.back();
    blocks.pop_back();
    if (!seen.insert(start).second) continue;
    for (Fields in(file.read(start, size), file.format()); !in.rest().empty();) {
      const std::uint64_t type = in.number(prefix.version_2 ? 1 : 2);
      const std::uint64_t body_size = in.number(2);
      const unsigned flags = in.byte();
      in.take(prefix.message_padding);
      Fields body(in.take(body_size), file.format());
      if (!in.ok() || (flags & kSharedMessage) != 0) continue;
      if (type == kContinuation) {
        const std::uint64_t next = body.address() + (prefix.version_2 ? kSignatureSize : 0);
        blocks.emplace_back(next, body.length() - (prefix.version_2 ? kSignatureSize + metadata::kChecksumSize : 0));
      } else {
        parse_message(type, body, file.format().address_size, values);
      }
    }
  }
  return values;
}

}  // namespace h5jet::tools
