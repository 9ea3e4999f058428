// Converts elements of one fixed-size type to another.
#pragma once

#include <cstddef>

namespace h5jet::record {

// Immutable, so any number of threads may share one.
class Conversion {
 public:
  // Copies elements of `size` bytes unchanged.
  static Conversion identity(std::size_t size);

  [[nodiscard]] bool is_identity() const noexcept { return identity_; }
  [[nodiscard]] std::size_t source_size() const noexcept { return source_size_; }
  [[nodiscard]] std::size_t target_size() const noexcept { return target_size_; }

  // False for a subset of a record's members.
  [[nodiscard]] bool reads_whole_source() const noexcept { return reads_whole_source_; }
  // False if some bytes of a target element keep their earlier value.
  [[nodiscard]] bool writes_whole_target() const noexcept { return writes_whole_target_; }

  // Strides are in bytes; a source stride of 0 repeats one element. Any alignment; the two sides do not overlap.
  void apply(const std::byte* source, std::size_t source_stride, std::byte* target, std::size_t target_stride,
             std::size_t count) const noexcept;

 private:
  std::size_t source_size_ = 0;
  std::size_t target_size_ = 0;
  bool identity_ = false;
  bool reads_whole_source_ = false;
  bool writes_whole_target_ = false;
};

}  // namespace h5jet::record
