#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace h5jet::codec {

struct Digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  friend bool operator==(const Digest&, const Digest&) = default;
};

// XXH3, 128 bits.
Digest hash(ConstBytes bytes) noexcept;

}  // namespace h5jet::codec
