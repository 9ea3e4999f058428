#pragma once

#include "base/bytes.h"

namespace h5jet::codec {

// Deflate reserves two length codes and two distance codes. zlib refuses them, but libdeflate reads them as the last
// legal code, so one flipped bit can leave a stream that only libdeflate accepts. They are within a bit's reach in
// blocks with the fixed code, which short streams use. This looks through a zlib stream's leading fixed blocks and
// at the sizes of the tables after them.
bool uses_reserved_codes(ConstBytes zlib_stream) noexcept;

}  // namespace h5jet::codec
