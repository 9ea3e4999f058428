// Bounds-checked reading of untrusted bytes.
#pragma once

#include <algorithm>
#include <string_view>

#include "base/bytes.h"
#include "codec/endian.h"

namespace h5jet::codec {

// After the first failure every read gives zero or nothing, so a parser can check `ok` once.
class Reader {
 public:
  explicit Reader(ConstBytes bytes, std::size_t offset = 0) noexcept : rest_(bytes) { take(offset); }

  [[nodiscard]] bool ok() const noexcept { return ok_; }
  [[nodiscard]] ConstBytes rest() const noexcept { return rest_; }

  void require(bool condition) noexcept {
    if (condition) return;
    ok_ = false;
    rest_ = {};
  }

  ConstBytes take(std::size_t count) noexcept {
    require(count <= rest_.size());
    if (!ok_) return {};
    const ConstBytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  void expect(std::string_view text) noexcept {
    require(std::ranges::equal(take(text.size()), std::as_bytes(std::span(text))));
  }

  template <class T>
  T little() noexcept {
    const ConstBytes bytes = take(sizeof(T));
    return ok_ ? load_little<T>(bytes.data()) : T{};
  }

  template <class T>
  T big() noexcept {
    return swap_bytes(little<T>());
  }

  unsigned byte() noexcept { return little<std::uint8_t>(); }

 private:
  ConstBytes rest_;
  bool ok_ = true;
};

}  // namespace h5jet::codec
