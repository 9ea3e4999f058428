#include "metadata/superblock.h"

#include <array>

#include "codec/reader.h"

namespace h5jet::metadata {

std::optional<Format> find_format(const std::function<bool(std::uint64_t, Bytes)>& read) {
  constexpr std::uint64_t kSmallestUserBlock = 512;
  std::array<std::byte, 16> bytes{};
  for (std::uint64_t offset = 0; offset < kUndefined / 4 && read(offset, bytes);
       offset = std::max(2 * offset, kSmallestUserBlock)) {
    codec::Reader in(bytes);
    in.expect("\x89HDF\r\n\x1a\n");
    if (!in.ok()) continue;
    if (in.byte() < 2) in.take(4);  // the versions of other structures
    const Format format{.base = offset, .address_size = in.byte(), .length_size = in.byte()};
    const auto is_width = [](unsigned size) { return size >= 2 && size <= 32; };
    return is_width(format.address_size) && is_width(format.length_size) ? std::optional(format) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace h5jet::metadata
