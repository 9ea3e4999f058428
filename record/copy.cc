#include "record/copy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "h5jet/record.h"
#include "record/dispatch.h"

namespace h5jet::record {
namespace {

constexpr std::endian kForeign = std::endian::native == std::endian::little ? std::endian::big : std::endian::little;

template <std::size_t kSize>
void copy_exact(const std::byte* source, std::size_t source_stride, std::byte* target, std::size_t target_stride,
                std::size_t count, std::size_t /*size*/) noexcept {
  if (count == 1) {
    std::memcpy(target, source, kSize);
  } else if (count > 1 && target_stride == kSize && source_stride == kSize) {
    std::memcpy(target, source, count * kSize);
  } else if (count > 1 && target_stride == kSize && source_stride == 0) {
    std::array<std::byte, kSize> element{};
    std::memcpy(element.data(), source, kSize);
    for (std::size_t i = 0; i < count; ++i) std::memcpy(target + i * kSize, element.data(), kSize);
  } else {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) std::memcpy(target + i * target_stride, source + i * source_stride, kSize);
  }
}

// Covers an element of kPart to 2 * kPart bytes with two moves that overlap. A kPart of 0 suits any size.
template <std::size_t kPart>
void copy_in_parts(const std::byte* source, std::size_t source_stride, std::byte* target, std::size_t target_stride,
                   std::size_t count, std::size_t size) noexcept {
  if (count > 1 && target_stride == size && source_stride == size) {
    std::memcpy(target, source, count * size);
    return;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::byte* from = source + i * source_stride;
    std::byte* to = target + i * target_stride;
    if constexpr (kPart == 0) {
      std::memcpy(to, from, size);
    } else {
      std::memcpy(to, from, kPart);
      std::memcpy(to + size - kPart, from + size - kPart, kPart);
    }
  }
}

template <typename Bits>
void copy_reversed(const std::byte* __restrict source, std::size_t source_stride, std::byte* __restrict target,
                   std::size_t target_stride, std::size_t count, std::size_t /*size*/) noexcept {
  const auto loop = [&](std::size_t from_stride, std::size_t to_stride) {
    const auto from = ConstRecordArray::unchecked(source, sizeof(Bits), count, from_stride, kForeign);
    const auto to = RecordArray::unchecked(target, sizeof(Bits), count, to_stride);
    for (std::size_t i = 0; i < count; ++i) to[i].template put<Bits>(0, from[i].template get<Bits>(0));
  };
  if (source_stride == sizeof(Bits) && target_stride == sizeof(Bits)) {
    loop(sizeof(Bits), sizeof(Bits));  // constant strides let it vectorise
  } else {
    loop(source_stride, target_stride);
  }
}

// Moves an element of exactly kPart bytes, or if not kExact, as `copy_in_parts` does.
template <std::size_t kPart, bool kExact>
void move_element(const std::byte* from, std::byte* to, std::size_t size) noexcept {
  std::memcpy(to, from, kPart == 0 ? size : kPart);
  if constexpr (kPart != 0 && !kExact) std::memcpy(to + size - kPart, from + size - kPart, kPart);
}

// Where the row lies that a nested copy reaches a little later, in bytes from the start of the present one.
struct Lookahead {
  bool in_source;
  std::size_t first;
  std::size_t last;
};

Lookahead lookahead_for(const NestedLoops& loops, std::size_t size) {
  constexpr std::size_t kLeadRows = 32;
  const auto& [along, rows, layers] = loops;
  const bool by_layers = rows.count <= kLeadRows && (layers.source_stride != 0 || layers.target_stride != 0);
  const NestedLoops::Loop& outer = by_layers ? layers : rows;
  const bool in_source = outer.source_stride > outer.target_stride;
  const std::size_t lead = by_layers ? kLeadRows / rows.count : kLeadRows;
  const std::size_t first = lead * std::max(outer.source_stride, outer.target_stride);
  const std::size_t step = in_source ? along.source_stride : along.target_stride;
  return {.in_source = in_source, .first = first, .last = first + ((along.count - 1) * step) + size - 1};
}

// kLength is the length of a row, or 0 for any.
template <std::size_t kPart, bool kExact, std::size_t kLength>
void copy_rows_of(const std::byte* source, std::byte* target, std::size_t size, const NestedLoops& loops) noexcept {
  const auto [along, rows, layers] = loops;
  const Lookahead ahead = lookahead_for(loops, size);
  const std::size_t length = kLength == 0 ? along.count : kLength;
  for (std::size_t layer = 0; layer < layers.count; ++layer) {
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::byte* from = source + (layer * layers.source_stride) + (row * rows.source_stride);
      std::byte* to = target + (layer * layers.target_stride) + (row * rows.target_stride);
      // Prefetching past the end of a buffer is harmless.
      const auto here = reinterpret_cast<std::uintptr_t>(ahead.in_source ? from : to);
      __builtin_prefetch(reinterpret_cast<const void*>(here + ahead.first));
      __builtin_prefetch(reinterpret_cast<const void*>(here + ahead.last));
      const auto move = [&](std::size_t i) {
        move_element<kPart, kExact>(from + (i * along.source_stride), to + (i * along.target_stride), size);
      };
      std::size_t i = 0;
      for (; i + 4 <= length; i += 4) {
        move(i);
        move(i + 1);
        move(i + 2);
        move(i + 3);
      }
      for (; i < length; ++i) move(i);
    }
  }
}

template <std::size_t kPart, bool kExact>
void copy_nested_as(const std::byte* source, std::byte* target, std::size_t size, const NestedLoops& loops) noexcept {
  const auto copy = loops.along.count == 1 ? copy_rows_of<kPart, kExact, 1> : copy_rows_of<kPart, kExact, 0>;
  copy(source, target, size, loops);
}

auto nested_copy_for(std::size_t size) noexcept {
  if (size == 1) return copy_nested_as<1, true>;
  if (size == 2) return copy_nested_as<2, true>;
  if (size == 4) return copy_nested_as<4, true>;
  if (size == 8) return copy_nested_as<8, true>;
  if (size == 0 || size > 64) return copy_nested_as<0, true>;
  if (size > 32) return copy_nested_as<32, false>;
  if (size > 16) return copy_nested_as<16, false>;
  if (size > 8) return copy_nested_as<8, false>;
  return size > 4 ? copy_nested_as<4, false> : copy_nested_as<2, false>;
}

}  // namespace

void copy_nested(const std::byte* source, std::byte* target, std::size_t size, NestedLoops loops) noexcept {
  // A row with no gaps on either side is one larger element.
  if (loops.along.source_stride == size && loops.along.target_stride == size)
    size *= std::exchange(loops.along.count, 1);
  nested_copy_for(size)(source, target, size, loops);
}

Copy plain_copy(std::size_t size) noexcept {
  if (size == 1) return copy_exact<1>;
  if (size == 2) return copy_exact<2>;
  if (size == 4) return copy_exact<4>;
  if (size == 8) return copy_exact<8>;
  if (size == 16) return copy_exact<16>;
  if (size == 0 || size > 64) return copy_in_parts<0>;
  if (size > 32) return copy_in_parts<32>;
  if (size > 16) return copy_in_parts<16>;
  if (size > 8) return copy_in_parts<8>;
  return size > 4 ? copy_in_parts<4> : copy_in_parts<2>;
}

Copy reversing_copy(std::size_t size) noexcept {
  if (size == 2) return vectorised<copy_reversed<std::uint16_t>>();
  if (size == 4) return vectorised<copy_reversed<std::uint32_t>>();
  if (size == 8) return vectorised<copy_reversed<std::uint64_t>>();
  return copy_exact<1>;
}

}  // namespace h5jet::record
