// Filter 32015: one Zstandard frame. The optional parameter is the level.
#include <algorithm>

#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {

std::unique_ptr<Filter> make_zstd(Parameters parameters) {
  constexpr unsigned kDefaultLevel = 3;
  const auto level = static_cast<int>(parameter_or(parameters, 0, kDefaultLevel));
  return std::make_unique<StreamFilter>(kZstd, std::max(level, 1));
}

}  // namespace h5jet::codec
