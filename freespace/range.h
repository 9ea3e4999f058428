#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <span>

namespace h5jet::freespace {

// Offsets, sizes and alignments stay below this, so that no sum of a few overflows.
inline constexpr std::uint64_t kLargestOffset = std::uint64_t{1} << 60;

// Bytes of a file, counted from its first byte and not from the superblock.
struct Range {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  static constexpr Range between(std::uint64_t begin, std::uint64_t end) noexcept {
    return {begin, end > begin ? end - begin : 0};
  }
  [[nodiscard]] constexpr std::uint64_t end() const noexcept { return offset + size; }
  [[nodiscard]] constexpr bool empty() const noexcept { return size == 0; }

  // Right for any `other`, even one whose end overflows.
  [[nodiscard]] constexpr bool contains(Range other) const noexcept {
    return other.offset >= offset && other.offset <= end() && other.size <= end() - other.offset;
  }
  auto operator<=>(const Range&) const = default;
};

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) noexcept {
  return (value + unit - 1) / unit * unit;
}

constexpr Range whole_blocks(Range range, std::uint64_t block_size) noexcept {
  return Range::between(round_up(range.offset, block_size), range.end() / block_size * block_size);
}

// Whether any `range` shares a byte with one of `sorted`, which are disjoint.
inline bool overlaps(std::span<const Range> sorted, Range range) noexcept {
  const auto next = std::ranges::upper_bound(sorted, range.offset, {}, &Range::end);
  return !range.empty() && next != sorted.end() &&
         (next->offset <= range.offset || next->offset - range.offset < range.size);
}

}  // namespace h5jet::freespace
