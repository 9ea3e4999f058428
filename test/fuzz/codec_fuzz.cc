// Every parser of chunk bytes, and every encoder, behind the pipeline that the input itself describes.
// H5JET_FUZZ_FILTER names a filter that is to have the run to itself.
#include <cstdlib>
#include <map>
#include <string_view>

#include "codec/registry.h"
#include "test/support/codec_driver/case.h"
#include "test/unit/codec/support.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kMaxChunkBytes = 32 * kKiB;
constexpr std::size_t kMaxEncodedBytes = 128 * kKiB;

void check(bool condition) {
  if (!condition) std::abort();
}

std::optional<unsigned> chosen_filter() {
#define H5JET_NAME_FILTER(id, name) {#name, id},
  const std::map<std::string_view, unsigned> ids{H5JET_FILTERS(H5JET_NAME_FILTER)};
#undef H5JET_NAME_FILTER
  const char* name = std::getenv("H5JET_FUZZ_FILTER");
  return name == nullptr || *name == '\0' ? std::nullopt : std::optional(ids.at(name));
}

bool is_wanted(const Case& test) {
  static const std::optional<unsigned> chosen = chosen_filter();
  return test.pipeline.max_encoded_bytes() <= kMaxEncodedBytes && (!chosen || test.last_filter == chosen);
}

void fuzz(const Case& test) {
  const Pipeline& pipeline = test.pipeline;
  const auto chunk = decoded(pipeline, test.bytes, test.mask);
  if (!chunk) return;

  // What the buffers held before must not show through.
  check(decoded(pipeline, test.bytes, test.mask, std::byte{0x3c}) == chunk);
  if (const auto stored = encoded(pipeline, *chunk)) check(decoded(pipeline, *stored) == chunk);
}

}  // namespace
}  // namespace h5jet::codec

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto test = h5jet::codec::parse_case(std::as_bytes(std::span(data, size)), h5jet::codec::kMaxChunkBytes);
  if (!test || !h5jet::codec::is_wanted(*test)) return -1;  // keeps it out of the corpus
  h5jet::codec::fuzz(*test);
  return 0;
}
