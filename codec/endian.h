// Unaligned integers in a fixed byte order.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace h5jet::codec {

static_assert(std::endian::native == std::endian::little, "the codecs' vector code assumes a little-endian host");

template <class T>
T load_little(const std::byte* from) noexcept {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store_little(T value, std::byte* to) noexcept {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
T swap_bytes(T value) noexcept {
  return static_cast<T>(__builtin_bswap64(value) >> (64 - (8 * sizeof value)));
}

template <class T>
void store_big(T value, std::byte* to) noexcept {
  store_little(swap_bytes(value), to);
}

}  // namespace h5jet::codec
