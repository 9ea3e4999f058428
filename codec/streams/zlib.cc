#include <libdeflate.h>

#include "codec/context_pool.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

struct Decoder {
  Owned<libdeflate_decompressor, libdeflate_free_decompressor> state;
};

struct Encoder {
  Owned<libdeflate_compressor, libdeflate_free_compressor> state;
  int level = 0;
};

Written decode(ConstBytes in, Bytes out) noexcept {
  const Borrowed<Decoder> decoder;
  if (!decoder || !ensure(decoder->state, libdeflate_alloc_decompressor)) return {};
  std::size_t read = 0;
  std::size_t written = 0;
  const auto result = libdeflate_zlib_decompress_ex(decoder->state.get(), in.data(), in.size(), out.data(), out.size(),
                                                    &read, &written);
  return result == LIBDEFLATE_SUCCESS ? Written(written) : std::nullopt;
}

Written encode(ConstBytes in, Bytes out, int level) noexcept {
  const Borrowed<Encoder> encoder;
  if (!encoder) return {};
  const int wanted = level;
  if (encoder->level != wanted) encoder->state.reset();
  if (!ensure(encoder->state, libdeflate_alloc_compressor, wanted)) return {};
  encoder->level = wanted;
  const std::size_t size = libdeflate_zlib_compress(encoder->state.get(), in.data(), in.size(), out.data(), out.size());
  return size != 0 ? Written(size) : std::nullopt;
}

std::size_t bound(std::size_t plain_bytes) noexcept {
  constexpr std::size_t kMargin = 16;  // zlib's own bound is up to two bytes above libdeflate's
  return libdeflate_zlib_compress_bound(nullptr, plain_bytes) + kMargin;
}

std::size_t context_bytes(std::size_t, int, Direction direction) noexcept {
  return direction == Direction::kEncode ? 672 * kKiB : 12 * kKiB;
}

}  // namespace

constinit const Stream kZlib{decode, encode, bound, context_bytes};

}  // namespace h5jet::codec
