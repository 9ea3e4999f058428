#include <cstring>

#include "codec/streams/lz77.h"
#include "codec/streams/match_copy.h"

namespace h5jet::codec::lz77 {

template <Dialect kDialect>
Written decode(ConstBytes in, Bytes out) noexcept {
  constexpr bool kBlosc = kDialect == Dialect::kBloscLz;
  if (in.empty()) return {};
  const auto* from = reinterpret_cast<const std::uint8_t*>(in.data());
  const std::uint8_t* const end = from + in.size();
  auto* const start = reinterpret_cast<std::uint8_t*>(out.data());
  const auto left = [&from, end] { return static_cast<std::size_t>(end - from); };
  std::size_t size = 0;

  std::size_t control = *from++;
  if (kBlosc) control %= kMaxLiterals;  // the first byte's top bits are a marker
  for (;; control = *from++) {
    const std::size_t room = out.size() - size;
    if (control < kMaxLiterals) {
      const std::size_t count = control + 1;
      if (left() >= kMaxLiterals && room >= kMaxLiterals) [[likely]] {
        std::memcpy(start + size, from, kMaxLiterals);
      } else {
        if (count > left() || count > room) return {};
        std::memcpy(start + size, from, count);
      }
      from += count;
      size += count;
      if (from == end) return size;
      continue;
    }

    std::size_t length = (control >> kLengthShift) + kLengthBias;
    if (length == kLongLength + kLengthBias) {
      do {
        if (from == end) return {};
        length += *from++;
      } while (kBlosc && from[-1] == 0xff);
    }
    if (from == end) return {};
    std::size_t distance = (control % kMaxLiterals * 256) + *from++ + 1;
    if (kBlosc && distance == kWindow) {
      if (left() < 2) return {};
      distance += (from[0] * 256U) + from[1];
      from += 2;
    }
    if (distance > size || length > room) return {};
    copy_match(start + size, distance, length, room);
    size += length;
    if (from == end) return kBlosc ? std::nullopt : Written(size);  // BloscLZ must end in literals
  }
}

template Written decode<Dialect::kLzf>(ConstBytes in, Bytes out) noexcept;
template Written decode<Dialect::kBloscLz>(ConstBytes in, Bytes out) noexcept;

}  // namespace h5jet::codec::lz77
