#include "codec/hash.h"

#include <xxhash.h>

namespace h5jet::codec {

Digest hash(ConstBytes bytes) noexcept {
  const XXH128_hash_t result = XXH3_128bits(bytes.data(), bytes.size());
  return {.low = result.low64, .high = result.high64};
}

}  // namespace h5jet::codec
