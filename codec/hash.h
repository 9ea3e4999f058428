#pragma once

#include "codec/pipeline.h"

namespace h5jet::codec {

// XXH3, 128 bits.
Digest hash(ConstBytes bytes) noexcept;

}  // namespace h5jet::codec
