// HDF5's global heap, which holds variable-length values. A dataset stores a reference for each element, and the
// reference names an object in one of the heap's collections. All bytes are untrusted.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "codec/endian.h"

namespace h5jet::codec {

struct HeapReference {
  std::uint32_t length = 0;   // in elements of the base type
  std::uint64_t address = 0;  // of the collection, from the superblock; 0 for a null value
  std::uint32_t index = 0;    // of the object in it
};

// The widths of a file's addresses and lengths, which decide how references and headers are encoded.
class HeapFormat {
 public:
  static constexpr std::size_t kHeaderSize = 16;  // of a collection, and of an object
  static constexpr std::size_t kSmallestCollection = 4096;

  // Empty unless each is 2, 4 or 8 bytes.
  static std::optional<HeapFormat> make(std::size_t address_size, std::size_t length_size) noexcept;

  [[nodiscard]] std::size_t reference_size() const noexcept { return address_size_ + (2 * sizeof(std::uint32_t)); }

  // From `reference_size` bytes.
  [[nodiscard]] HeapReference reference(const std::byte* stored) const noexcept {
    const std::byte* address = stored + sizeof(std::uint32_t);
    return {.length = load_little<std::uint32_t>(stored),
            .address = load(address, address_size_),
            .index = load_little<std::uint32_t>(address + address_size_)};
  }

  // The size that a collection claims, with its header. Empty if `bytes` do not begin with a valid header.
  [[nodiscard]] std::optional<std::uint64_t> collection_size(ConstBytes bytes) const noexcept;

  // The size in a header of either kind.
  [[nodiscard]] std::uint64_t size_in(const std::byte* header) const noexcept {
    return load(header + kSizeOffset, length_size_);
  }

 private:
  static constexpr std::size_t kSizeOffset = 8;

  HeapFormat(std::size_t address_size, std::size_t length_size)
      : address_size_(address_size), length_size_(length_size) {}

  static std::uint64_t load(const std::byte* from, std::size_t size) noexcept {
    if (size == sizeof(std::uint64_t)) return load_little<std::uint64_t>(from);
    return size == sizeof(std::uint32_t) ? load_little<std::uint32_t>(from) : load_little<std::uint16_t>(from);
  }

  std::size_t address_size_;
  std::size_t length_size_;
};

// A parsed collection. It allocates nothing, and refers to the bytes and the table that it was made from.
class HeapCollection {
 public:
  static constexpr std::size_t kIndexes = std::size_t{1} << 16U;
  using Table = std::span<std::uint32_t, kIndexes>;  // working memory, with any content

  // `bytes` begin with the collection, and may go on after it. Empty for any that HDF5 would refuse, and for some odd
  // ones that it would accept.
  static std::optional<HeapCollection> parse(const HeapFormat& format, ConstBytes bytes, Table table) noexcept;

  // Empty if there is no such object.
  [[nodiscard]] std::optional<ConstBytes> object(std::uint32_t index) const noexcept {
    if (index >= offsets_.size() || offsets_[index] == 0) return std::nullopt;
    const std::byte* header = start_ + offsets_[index];
    return ConstBytes(header + HeapFormat::kHeaderSize, format_.size_in(header));
  }

 private:
  HeapCollection(const HeapFormat& format, const std::byte* start, std::span<const std::uint32_t> offsets)
      : format_(format), start_(start), offsets_(offsets) {}

  HeapFormat format_;
  const std::byte* start_;
  std::span<const std::uint32_t> offsets_;  // of each index's header, or 0
};

}  // namespace h5jet::codec
