// Writes fields one after another, into a buffer that is known to have room.
#pragma once

#include <algorithm>
#include <string_view>

#include "base/bytes.h"
#include "codec/endian.h"

namespace h5jet::codec {

class Writer {
 public:
  explicit Writer(Bytes bytes, std::size_t offset = 0) noexcept : bytes_(bytes), offset_(offset) {}

  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }
  [[nodiscard]] Bytes rest() const noexcept { return bytes_.subspan(offset_); }

  // Steps over bytes that the caller fills.
  Bytes take(std::size_t count) noexcept {
    const Bytes taken = bytes_.subspan(offset_, count);
    offset_ += count;
    return taken;
  }

  void text(std::string_view text) noexcept {
    std::ranges::copy(std::as_bytes(std::span(text)), take(text.size()).begin());
  }
  void zeros(std::size_t count) noexcept { std::ranges::fill(take(count), std::byte{0}); }

  template <class T>
  void little(std::uint64_t value) noexcept {
    store_little(static_cast<T>(value), take(sizeof(T)).data());
  }

  template <class T>
  void big(std::uint64_t value) noexcept {
    store_big(static_cast<T>(value), take(sizeof(T)).data());
  }

  void byte(std::uint64_t value) noexcept { little<std::uint8_t>(value); }

 private:
  Bytes bytes_;
  std::size_t offset_;
};

}  // namespace h5jet::codec
