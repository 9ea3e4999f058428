#include "record/copy.h"

#include <array>
#include <cstdint>
#include <cstring>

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

}  // namespace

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
