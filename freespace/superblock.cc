#include "freespace/superblock.h"

#include <array>
#include <bit>
#include <cstdint>

#include "h5jet/record.h"

namespace h5jet::freespace {
namespace {

constexpr std::uint64_t kFileSignature = 0x0a1a0a0d46444889;  // "\x89HDF\r\n\x1a\n"
constexpr std::uint64_t kSmallestUserBlock = 512;
constexpr std::size_t kVersion = 8;

// By version. The addresses are the base, one that does not matter here, and the end of allocation.
constexpr std::array<std::size_t, 4> kAddressSize{13, 13, 9, 9};
constexpr std::array<std::size_t, 4> kAddresses{24, 28, 12, 12};

std::optional<Range> decode(ConstRecordView superblock, std::uint64_t offset) {
  const auto version = superblock.get<std::uint8_t>(kVersion);
  if (version >= kAddresses.size()) return std::nullopt;
  const std::size_t width = superblock.get<std::uint8_t>(kAddressSize[version]);
  if (width == 0 || width > 32) return std::nullopt;
  const auto address = [&](std::size_t index) {
    std::uint64_t value = 0;
    for (std::size_t i = width; i-- > 0;) {
      value = (value << 8) | superblock.get<std::uint8_t>(kAddresses[version], index * width + i);
    }
    return value;
  };
  // The stored base differs from the offset if a user block was added or removed afterwards.
  const Range stored = Range::between(address(0), address(2));
  if (stored.empty() || stored.size > kLargestOffset - offset) return std::nullopt;
  return Range{offset, stored.size};
}

}  // namespace

std::optional<Range> read_allocated_range(const Disk& disk) {
  std::array<std::byte, 128> bytes{};  // the smallest HDF5 file is longer
  const ConstRecordView superblock(bytes, std::endian::little);
  for (std::uint64_t offset = 0; offset < kLargestOffset && disk.read(offset, bytes);
       offset = offset == 0 ? kSmallestUserBlock : 2 * offset) {
    if (superblock.get<std::uint64_t>(0) == kFileSignature) return decode(superblock, offset);
  }
  return std::nullopt;
}

bool has_eight_byte_fields(const Disk& disk, std::uint64_t offset) {
  std::array<std::byte, 16> bytes{};
  const ConstRecordView superblock(bytes, std::endian::little);
  if (!disk.read(offset, bytes) || superblock.get<std::uint64_t>(0) != kFileSignature) return false;
  const auto version = superblock.get<std::uint8_t>(kVersion);
  if (version >= kAddressSize.size()) return false;
  const std::size_t address_size = kAddressSize[version];
  const std::size_t length_size = address_size + 1;
  return superblock.get<std::uint8_t>(address_size) == 8 && superblock.get<std::uint8_t>(length_size) == 8;
}

}  // namespace h5jet::freespace
