#pragma once

#include "codec/filter.h"

namespace h5jet::codec {

// Decodes an LZ4 block. The library's decoder is slow on long runs, which make up whole planes of shuffled data.
Written lz4_decode(ConstBytes in, Bytes out) noexcept;

}  // namespace h5jet::codec
