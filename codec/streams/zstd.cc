#define ZSTD_STATIC_LINKING_ONLY  // for the size estimates
#include <zstd.h>

#include "codec/context_pool.h"
#include "codec/reader.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

// An idle context is outside the budget, and the highest levels take hundreds of megabytes for a large chunk.
constexpr std::size_t kMaxIdleBytes = 2 * kMiB;

struct Decoder {
  Owned<ZSTD_DCtx, ZSTD_freeDCtx> state;
};

struct Encoder {
  Owned<ZSTD_CCtx, ZSTD_freeCCtx> state;
};

Written checked(std::size_t result) { return ZSTD_isError(result) == 0 ? Written(result) : std::nullopt; }

// The registered filter sizes its buffer by the first frame's header, and may lack the formats before 1.0.
Written decode(ConstBytes in, Bytes out) noexcept {
  if (Reader(in).little<std::uint32_t>() != ZSTD_MAGICNUMBER) return {};
  const auto claimed = ZSTD_getFrameContentSize(in.data(), in.size());
  if (claimed > out.size()) return {};  // also covers an absent size
  const Borrowed<Decoder> decoder;
  if (!decoder || !ensure(decoder->state, ZSTD_createDCtx)) return {};
  return checked(ZSTD_decompressDCtx(decoder->state.get(), out.data(), claimed, in.data(), in.size()));
}

Written encode(ConstBytes in, Bytes out, int level) noexcept {
  const Borrowed<Encoder> encoder;
  if (!encoder || !ensure(encoder->state, ZSTD_createCCtx)) return {};
  const Written size =
      checked(ZSTD_compressCCtx(encoder->state.get(), out.data(), out.size(), in.data(), in.size(), level));
  if (ZSTD_sizeof_CCtx(encoder->state.get()) > kMaxIdleBytes) encoder->state.reset();
  return size;
}

std::size_t bound(std::size_t plain_bytes) noexcept { return ZSTD_compressBound(plain_bytes); }

std::size_t context_bytes(std::size_t plain_bytes, int level, Direction direction) noexcept {
  if (direction == Direction::kDecode) return ZSTD_estimateDCtxSize();
  return ZSTD_estimateCCtxSize_usingCParams(ZSTD_getCParams(level, plain_bytes, 0));
}

}  // namespace

constinit const Stream kZstd{decode, encode, bound, context_bytes};

}  // namespace h5jet::codec
