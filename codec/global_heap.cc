#include "codec/global_heap.h"

#include <limits>

#include "base/prefetch.h"
#include "codec/reader.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kHeapAlignment = 8;

}  // namespace

std::optional<HeapFormat> HeapFormat::make(std::size_t address_size, std::size_t length_size) noexcept {
  const auto is_usual = [](std::size_t size) { return size == 2 || size == 4 || size == 8; };
  if (!is_usual(address_size) || !is_usual(length_size)) return std::nullopt;
  return HeapFormat(address_size, length_size);
}

std::optional<std::uint64_t> HeapFormat::collection_size(ConstBytes bytes) const noexcept {
  Reader reader(bytes);
  reader.require(bytes.size() >= kHeaderSize);
  reader.expect("GCOL\1");  // the signature and the version
  if (!reader.ok()) return std::nullopt;
  const std::uint64_t size = size_in(bytes.data());
  return size >= kSmallestCollection && size % kHeapAlignment == 0 ? std::optional(size) : std::nullopt;
}

std::optional<HeapCollection> HeapCollection::parse(const HeapFormat& format, ConstBytes bytes, Table table) noexcept {
  constexpr std::size_t kHeaderSize = HeapFormat::kHeaderSize;
  const std::optional<std::uint64_t> end = format.collection_size(bytes);
  if (!end || *end > bytes.size() || *end > std::numeric_limits<std::uint32_t>::max()) return std::nullopt;

  std::size_t known = 0;  // entries of the table that are set
  bool has_free_space = false;
  std::size_t offset = kHeaderSize;
  while (*end - offset >= kHeaderSize) {
    const std::byte* header = bytes.data() + offset;
    prefetch_ahead(header, kCacheLine);  // another core has just read these bytes
    const std::size_t index = load_little<std::uint16_t>(header);
    const std::uint64_t size = format.size_in(header);
    if (index == 0) {
      // The free space, whose size includes its header.
      if (has_free_space || size < kHeaderSize || size > *end - offset || size % kHeapAlignment != 0)
        return std::nullopt;
      has_free_space = true;
      offset += size;
      continue;
    }
    if (size > *end - offset - kHeaderSize || (index < known && table[index] != 0)) return std::nullopt;
    while (known < index) table[known++] = 0;
    if (known == index) ++known;
    table[index] = static_cast<std::uint32_t>(offset);
    offset += kHeaderSize + ((size + kHeapAlignment - 1) / kHeapAlignment * kHeapAlignment);
  }
  // A rest that is too short for a header is free space too, and a collection has only one.
  if (offset < *end && has_free_space) return std::nullopt;
  return HeapCollection(format, bytes.data(), table.first(known));
}

}  // namespace h5jet::codec
