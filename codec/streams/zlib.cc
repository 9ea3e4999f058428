#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "codec/context_pool.h"
#include "codec/streams/reserved_codes.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

// Near the end of either buffer, libdeflate falls back to copying single bytes. The last bytes of a stream can stand
// for tens of kilobytes, so small streams and small results are several times faster in a buffer with a margin.
constexpr std::size_t kMaxPaddedInput = 64 * kKiB;
constexpr std::size_t kInputMargin = 64;
constexpr std::size_t kMaxPaddedOutput = 16 * kKiB;
constexpr std::size_t kOutputMargin = 320;

struct Decoder {
  Owned<libdeflate_decompressor, libdeflate_free_decompressor> state;
  std::array<std::byte, kMaxPaddedInput + kInputMargin> input;
  std::array<std::byte, kMaxPaddedOutput + kOutputMargin> output;
};

// The level can change with each chunk. Each new compressor reuses the previous one's memory, because malloc would keep
// freed compressors in every thread's arena.
class Encoder {
 public:
  // Null if memory ran out.
  libdeflate_compressor* state_for(int level) noexcept {
    if (state_ && level_ == level) return state_.get();
    state_.reset();
    allocating_ = this;
    const libdeflate_options options{
        .sizeof_options = sizeof(libdeflate_options), .malloc_func = allocate, .free_func = [](void*) {}};
    state_.reset(libdeflate_alloc_compressor_ex(level, &options));
    level_ = level;
    return state_.get();
  }

 private:
  static void* allocate(std::size_t size) noexcept {
    Encoder* owner = std::exchange(allocating_, nullptr);
    if (owner == nullptr) return nullptr;  // there is room for one allocation only
    if (size > owner->capacity_) {
      owner->memory_.reset(std::malloc(size));
      owner->capacity_ = owner->memory_ ? size : 0;
    }
    return owner->memory_.get();
  }

  static constinit inline thread_local Encoder* allocating_ = nullptr;  // libdeflate passes its allocator no context
  Owned<void, std::free> memory_;
  std::size_t capacity_ = 0;
  Owned<libdeflate_compressor, libdeflate_free_compressor> state_;  // inside memory_
  int level_ = 0;
};

Written decode(ConstBytes in, Bytes out) noexcept {
  const Borrowed<Decoder> decoder;
  if (!decoder || !ensure(decoder->state, libdeflate_alloc_decompressor)) return {};
  ConstBytes from = in;
  if (in.size() <= kMaxPaddedInput) {
    std::fill_n(std::ranges::copy(in, decoder->input.begin()).out, kInputMargin, std::byte{0});
    from = std::span(decoder->input).first(in.size() + kInputMargin);
  }
  const Bytes to = out.size() <= kMaxPaddedOutput ? std::span(decoder->output).first(out.size() + kOutputMargin) : out;

  std::size_t read = 0;
  std::size_t written = 0;
  const auto result = libdeflate_zlib_decompress_ex(decoder->state.get(), from.data(), from.size(), to.data(),
                                                    to.size(), &read, &written);
  if (result != LIBDEFLATE_SUCCESS || read > in.size() || written > out.size() || uses_reserved_codes(in)) return {};
  if (to.data() != out.data()) std::ranges::copy(to.first(written), out.begin());
  return written;
}

Written encode(ConstBytes in, Bytes out, int level) noexcept {
  const Borrowed<Encoder> encoder;
  libdeflate_compressor* state = encoder ? encoder->state_for(level) : nullptr;
  if (state == nullptr) return {};
  const std::size_t size = libdeflate_zlib_compress(state, in.data(), in.size(), out.data(), out.size());
  return size != 0 ? Written(size) : std::nullopt;
}

std::size_t bound(std::size_t plain_bytes) noexcept {
  constexpr std::size_t kMargin = 16;  // for zlib's own bound, whose constant term is larger
  return libdeflate_zlib_compress_bound(nullptr, plain_bytes) + kMargin;
}

std::size_t context_bytes(std::size_t, int, Direction direction) noexcept {
  return direction == Direction::kEncode ? 672 * kKiB : sizeof(Decoder) + (12 * kKiB);
}

}  // namespace

constinit const Stream kZlib{decode, encode, bound, context_bytes};

}  // namespace h5jet::codec
