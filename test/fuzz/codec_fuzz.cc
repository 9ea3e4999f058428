// Every parser of chunk bytes, and every encoder, behind the pipeline that the input itself describes.
#include <cstdlib>

#include "test/codec_driver/case.h"
#include "test/unit/codec/support.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kMaxChunkBytes = 32 * kKiB;
constexpr std::size_t kMaxEncodedBytes = 128 * kKiB;

void check(bool condition) {
  if (!condition) std::abort();
}

void fuzz(ConstBytes input) {
  const auto test = parse_case(input, kMaxChunkBytes);
  if (!test || test->pipeline.max_encoded_bytes() > kMaxEncodedBytes) return;
  const Pipeline& pipeline = test->pipeline;
  const auto chunk = decoded(pipeline, test->bytes, test->mask);
  if (!chunk) return;

  // What the buffers held before must not show through.
  check(decoded(pipeline, test->bytes, test->mask, std::byte{0x3c}) == chunk);
  if (const auto stored = encoded(pipeline, *chunk)) check(decoded(pipeline, *stored) == chunk);
}

}  // namespace
}  // namespace h5jet::codec

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  h5jet::codec::fuzz(std::as_bytes(std::span(data, size)));
  return 0;
}
