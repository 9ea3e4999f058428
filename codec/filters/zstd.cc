// Filter 32015: one Zstandard frame. The optional parameter is the level, a signed number as the zstd library takes
// it: 0 is the default, and negative levels are faster than 1.
#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

constexpr unsigned kDefaultZstdLevel = 3;

class Zstd final : public StreamFilter {
 public:
  explicit Zstd(int level) : StreamFilter(kZstd, level) {}

  [[nodiscard]] std::vector<unsigned> trial_parameters() const override { return {kDefaultZstdLevel}; }
};

}  // namespace

std::unique_ptr<Filter> make_zstd(Parameters parameters) {
  return std::make_unique<Zstd>(static_cast<int>(parameter_or(parameters, 0, kDefaultZstdLevel)));
}

}  // namespace h5jet::codec
