#include <lz4.h>
#include <lz4hc.h>

#include <algorithm>
#include <climits>

#include "codec/context_pool.h"
#include "codec/streams/lz4_decode.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

// Runs one of the library's functions, which all take chars and ints.
Written call(ConstBytes in, Bytes out, auto function, auto... extra) {
  if (in.size() > INT_MAX) return {};
  const int size =
      function(reinterpret_cast<const char*>(in.data()), reinterpret_cast<char*>(out.data()),
               static_cast<int>(in.size()), static_cast<int>(std::min<std::size_t>(out.size(), INT_MAX)), extra...);
  return size > 0 ? Written(size) : std::nullopt;
}

Written encode(ConstBytes in, Bytes out, int acceleration) noexcept {
  return call(in, out, LZ4_compress_fast, acceleration);
}

Written encode_hc(ConstBytes in, Bytes out, int level) noexcept {
  const Borrowed<LZ4_streamHC_t> state;
  if (!state) return {};
  return call(
      in, out, [&state](auto... arguments) { return LZ4_compress_HC_extStateHC(&*state, arguments...); }, level);
}

std::size_t bound(std::size_t plain_bytes) noexcept { return plain_bytes + (plain_bytes / 255) + 16; }

std::size_t hc_context_bytes(std::size_t, int, Direction direction) noexcept {
  return direction == Direction::kEncode ? sizeof(LZ4_streamHC_t) : 0;
}

}  // namespace

constinit const Stream kLz4{lz4_decode, encode, bound, no_context};
constinit const Stream kLz4Hc{lz4_decode, encode_hc, bound, hc_context_bytes};

}  // namespace h5jet::codec
