#include "codec/streams/zlib.h"

#include <libdeflate.h>

#include "codec/context_pool.h"

namespace h5jet::codec {
namespace {

struct Decoder {
  Owned<libdeflate_decompressor, libdeflate_free_decompressor> state;
};

struct Encoder {
  Owned<libdeflate_compressor, libdeflate_free_compressor> state;
  int level = 0;
};

}  // namespace

Written zlib_decode(ConstBytes in, Bytes out) noexcept {
  const Borrowed<Decoder> decoder;
  if (!decoder) return {};
  if (!decoder->state) decoder->state.reset(libdeflate_alloc_decompressor());
  if (!decoder->state) return {};
  std::size_t read = 0;
  std::size_t written = 0;
  const auto result = libdeflate_zlib_decompress_ex(decoder->state.get(), in.data(), in.size(), out.data(), out.size(),
                                                    &read, &written);
  return result == LIBDEFLATE_SUCCESS ? Written(written) : std::nullopt;
}

Written zlib_encode(ConstBytes in, Bytes out, unsigned level) noexcept {
  const Borrowed<Encoder> encoder;
  if (!encoder) return {};
  const int wanted = static_cast<int>(level);
  if (encoder->level != wanted) encoder->state.reset();
  if (!encoder->state) encoder->state.reset(libdeflate_alloc_compressor(wanted));
  if (!encoder->state) return {};
  encoder->level = wanted;
  const std::size_t size = libdeflate_zlib_compress(encoder->state.get(), in.data(), in.size(), out.data(), out.size());
  return size != 0 ? Written(size) : std::nullopt;
}

std::size_t zlib_bound(std::size_t plain_bytes) noexcept {
  constexpr std::size_t kMargin = 16;  // zlib's own bound is up to two bytes above libdeflate's
  return libdeflate_zlib_compress_bound(nullptr, plain_bytes) + kMargin;
}

std::size_t zlib_context_bytes(Direction direction) noexcept {
  return direction == Direction::kEncode ? 672 * kKiB : 12 * kKiB;
}

}  // namespace h5jet::codec
