// Typed views of records that are stored in a byte buffer. Header-only, C++20.
//
// A view owns nothing, tolerates any alignment and knows its byte order. Bounds are checked once, by `over`. After
// that, offsets and indices must lie inside the view, which only a build without NDEBUG asserts.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

namespace h5jet {

// What a field can hold: a character, an integer of 8 to 64 bits, a float or a double.
template <typename T>
concept FieldType = (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
                    std::is_same_v<T, double>;

// Gives fields their offsets, one after another and without padding unless asked.
class RecordLayout {
 public:
  // Each `add` appends a field, or an array of `count`, and returns its offset.
  template <FieldType T>
  constexpr std::size_t add(std::size_t count = 1) noexcept {
    return add_bytes(count * sizeof(T));
  }
  constexpr std::size_t add(const RecordLayout& nested, std::size_t count = 1) noexcept {
    return add_bytes(count * nested.size());
  }
  constexpr std::size_t add_bytes(std::size_t size) noexcept {
    size_ += size;
    return size_ - size;
  }

  // Pads up to the next multiple of `alignment`, which is not zero.
  constexpr void align(std::size_t alignment) noexcept { size_ += (alignment - size_ % alignment) % alignment; }

  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }

 private:
  std::size_t size_ = 0;
};

namespace detail {

template <std::size_t kSize>
using Unsigned = std::conditional_t<
    kSize == 1, std::uint8_t,
    std::conditional_t<kSize == 2, std::uint16_t, std::conditional_t<kSize == 4, std::uint32_t, std::uint64_t>>>;

template <typename Bits>
constexpr Bits reverse_bytes(Bits bits) noexcept {
#ifdef __GNUC__
  if constexpr (sizeof(Bits) == 2) return __builtin_bswap16(bits);
  if constexpr (sizeof(Bits) == 4) return __builtin_bswap32(bits);
  if constexpr (sizeof(Bits) == 8) return __builtin_bswap64(bits);
#endif
  auto bytes = std::bit_cast<std::array<std::byte, sizeof(Bits)>>(bits);
  std::ranges::reverse(bytes);
  return std::bit_cast<Bits>(bytes);
}

}  // namespace detail

template <typename Byte>
class BasicRecordArray;

// One record. Use it as RecordView or ConstRecordView.
template <typename Byte>
class BasicRecordView {
 public:
  // The record that is all of `bytes`.
  constexpr explicit BasicRecordView(std::span<Byte> bytes, std::endian order = std::endian::native) noexcept
      : bytes_(bytes), order_(order) {}

  // The record of `size` bytes at `offset`, or empty if the buffer does not hold it.
  static constexpr std::optional<BasicRecordView> over(std::span<Byte> buffer, std::size_t size,
                                                       std::endian order = std::endian::native,
                                                       std::size_t offset = 0) noexcept {
    if (offset > buffer.size() || size > buffer.size() - offset) return std::nullopt;
    return BasicRecordView(buffer.subspan(offset, size), order);
  }

  // NOLINTNEXTLINE(google-explicit-constructor): gains const as a span does
  constexpr operator BasicRecordView<const Byte>() const noexcept
    requires(!std::is_const_v<Byte>)
  {
    return BasicRecordView<const Byte>(bytes_, order_);
  }

  [[nodiscard]] constexpr std::size_t size() const noexcept { return bytes_.size(); }
  [[nodiscard]] constexpr std::endian order() const noexcept { return order_; }

  // The field at `offset`, or element `index` of the array there.
  template <FieldType T>
  [[nodiscard]] T get(std::size_t offset, std::size_t index = 0) const noexcept {
    detail::Unsigned<sizeof(T)> bits;
    std::memcpy(&bits, buffer(offset + index * sizeof(T), sizeof(T)).data(), sizeof(T));
    return std::bit_cast<T>(order_ == std::endian::native ? bits : detail::reverse_bytes(bits));
  }

  // T is never deduced, so that a literal cannot choose the field's width.
  template <FieldType T>
  void put(std::size_t offset, std::type_identity_t<T> value) const noexcept
    requires(!std::is_const_v<Byte>)
  {
    auto bits = std::bit_cast<detail::Unsigned<sizeof(T)>>(value);
    if (order_ != std::endian::native) bits = detail::reverse_bytes(bits);
    std::memcpy(buffer(offset, sizeof(T)).data(), &bits, sizeof(T));
  }
  template <FieldType T>
  void put(std::size_t offset, std::size_t index, std::type_identity_t<T> value) const noexcept
    requires(!std::is_const_v<Byte>)
  {
    put<T>(offset + index * sizeof(T), value);
  }

  // The nested record of `size` bytes at `offset`, or element `index` of the array of them there.
  [[nodiscard]] constexpr BasicRecordView record(std::size_t offset, std::size_t size,
                                                 std::size_t index = 0) const noexcept {
    return BasicRecordView(buffer(offset + index * size, size), order_);
  }
  [[nodiscard]] constexpr BasicRecordArray<Byte> records(std::size_t offset, std::size_t size,
                                                         std::size_t count) const noexcept {
    return BasicRecordArray<Byte>::unchecked(buffer(offset, size * count).data(), size, count, size, order_);
  }

  // The bytes of the whole record, or of one field, to send or to receive into.
  [[nodiscard]] constexpr std::span<Byte> buffer() const noexcept { return bytes_; }
  [[nodiscard]] constexpr std::span<Byte> buffer(std::size_t offset, std::size_t size) const noexcept {
    assert(offset <= bytes_.size() && size <= bytes_.size() - offset);
    return bytes_.subspan(offset, size);
  }

 private:
  std::span<Byte> bytes_;
  std::endian order_;
};

// Records at equal distances. Use it as RecordArray or ConstRecordArray.
template <typename Byte>
class BasicRecordArray {
 public:
  // The first `count` records of `size` bytes, or empty if the buffer does not hold them.
  static constexpr std::optional<BasicRecordArray> over(std::span<Byte> buffer, std::size_t size, std::size_t count,
                                                        std::endian order = std::endian::native) noexcept {
    if (size != 0 && count > buffer.size() / size) return std::nullopt;
    return unchecked(buffer.data(), size, count, size, order);
  }

  // For a caller that has checked the bounds itself. Records start `stride` bytes apart.
  static constexpr BasicRecordArray unchecked(Byte* first, std::size_t size, std::size_t count, std::size_t stride,
                                              std::endian order = std::endian::native) noexcept {
    return BasicRecordArray(first, size, count, stride, order);
  }

  // NOLINTNEXTLINE(google-explicit-constructor): gains const as a span does
  constexpr operator BasicRecordArray<const Byte>() const noexcept
    requires(!std::is_const_v<Byte>)
  {
    return BasicRecordArray<const Byte>::unchecked(first_, size_, count_, stride_, order_);
  }

  [[nodiscard]] constexpr Byte* data() const noexcept { return first_; }
  [[nodiscard]] constexpr std::size_t count() const noexcept { return count_; }
  [[nodiscard]] constexpr std::size_t record_size() const noexcept { return size_; }
  [[nodiscard]] constexpr std::size_t stride() const noexcept { return stride_; }
  [[nodiscard]] constexpr std::endian order() const noexcept { return order_; }

  constexpr BasicRecordView<Byte> operator[](std::size_t index) const noexcept {
    assert(index < count_);
    return BasicRecordView<Byte>({first_ + index * stride_, size_}, order_);
  }

  [[nodiscard]] constexpr BasicRecordArray slice(std::size_t first, std::size_t count) const noexcept {
    assert(first <= count_ && count <= count_ - first);
    return unchecked(count == 0 ? first_ : first_ + first * stride_, size_, count, stride_, order_);
  }

  // The same field of every record.
  [[nodiscard]] constexpr BasicRecordArray field(std::size_t offset, std::size_t size) const noexcept {
    assert(offset <= size_ && size <= size_ - offset);
    return unchecked(count_ == 0 ? first_ : first_ + offset, size, count_, stride_, order_);
  }

  // From the first record's first byte to the last record's last.
  [[nodiscard]] constexpr std::span<Byte> buffer() const noexcept {
    return {first_, count_ == 0 ? 0 : (count_ - 1) * stride_ + size_};
  }

 private:
  constexpr BasicRecordArray(Byte* first, std::size_t size, std::size_t count, std::size_t stride,
                             std::endian order) noexcept
      : first_(first), size_(size), count_(count), stride_(stride), order_(order) {}

  Byte* first_;
  std::size_t size_;
  std::size_t count_;
  std::size_t stride_;
  std::endian order_;
};

using RecordView = BasicRecordView<std::byte>;
using ConstRecordView = BasicRecordView<const std::byte>;
using RecordArray = BasicRecordArray<std::byte>;
using ConstRecordArray = BasicRecordArray<const std::byte>;

}  // namespace h5jet
