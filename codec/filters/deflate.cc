// Filter 1: one zlib stream. The parameter is the level.
#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {

std::unique_ptr<Filter> make_deflate(Parameters parameters) {
  constexpr unsigned kMaxLevel = 9;
  if (parameters.size() != 1 || parameters[0] > kMaxLevel) return nullptr;
  return std::make_unique<StreamFilter>(kZlib, static_cast<int>(parameters[0]));
}

}  // namespace h5jet::codec
