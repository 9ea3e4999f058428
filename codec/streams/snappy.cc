#include <snappy-c.h>

#include <new>

#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

Written call(ConstBytes in, Bytes out, decltype(snappy_compress) function) {
  std::size_t size = out.size();
  try {
    const auto status =
        function(reinterpret_cast<const char*>(in.data()), in.size(), reinterpret_cast<char*>(out.data()), &size);
    return status == SNAPPY_OK ? Written(size) : std::nullopt;
  } catch (const std::bad_alloc&) {
    return {};
  }
}

Written decode(ConstBytes in, Bytes out) noexcept { return call(in, out, snappy_uncompress); }
Written encode(ConstBytes in, Bytes out, int) noexcept { return call(in, out, snappy_compress); }
std::size_t bound(std::size_t plain_bytes) noexcept { return snappy_max_compressed_length(plain_bytes); }

std::size_t context_bytes(std::size_t, int, Direction direction) noexcept {
  return direction == Direction::kEncode ? 208 * kKiB : 0;
}

}  // namespace

constinit const Stream kSnappy{decode, encode, bound, context_bytes};

}  // namespace h5jet::codec
