// Bounds-checked reading of the fields whose width depends on the file.
#pragma once

#include "codec/reader.h"
#include "metadata/block.h"

namespace h5jet::metadata {

inline constexpr std::size_t kChecksumSize = 4;

class Fields : public codec::Reader {
 public:
  Fields(ConstBytes bytes, const Format& format) : Reader(bytes), format_(format) {}

  // Little-endian. Of a wider field, the low eight bytes.
  std::uint64_t number(std::size_t width) noexcept {
    const ConstBytes bytes = take(width);
    std::uint64_t value = 0;
    for (std::size_t i = std::min(bytes.size(), sizeof value); i-- > 0;)
      value = (value << 8) | std::to_integer<std::uint64_t>(bytes[i]);
    return value;
  }

  std::uint64_t length() noexcept { return number(format_.length_size); }

  // These are kUndefined if all ones, or missing.
  std::uint64_t address() noexcept { return number_or_undefined(format_.address_size); }
  std::uint64_t length_or_unlimited() noexcept { return number_or_undefined(format_.length_size); }

 private:
  std::uint64_t number_or_undefined(std::size_t width) noexcept {
    const std::uint64_t value = number(width);
    const std::uint64_t ones = width < sizeof value ? ~(kUndefined << (8 * width)) : kUndefined;
    return ok() && value != ones ? value : kUndefined;
  }

  Format format_;
};

}  // namespace h5jet::metadata
