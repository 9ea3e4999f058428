#include "connector/dataset/crawling.h"

#include <chrono>

#include "connector/host/errors.h"
#include "metadata/superblock.h"

namespace h5jet::dataset {

bool turns_out_slow(engine::ByteSource& source, const host::NativeFile& file) {
  if (source.kind() == engine::ByteSource::Kind::kWarm) {
    const host::ErrorStackGuard error_guard(file.library.h5);
    const std::uint64_t random = cache::mix(std::chrono::steady_clock::now().time_since_epoch().count());
    if (const haddr_t end = file.end_of_allocation().value_or(0); end > 0) source.probe(end - 1 - (random % end / 2));
  }
  return source.is_slow();
}

std::optional<metadata::Format> read_format(engine::ByteSource& source) {
  return metadata::find_format([&](std::uint64_t offset, Bytes bytes) { return source.read(offset, bytes); });
}

}  // namespace h5jet::dataset
