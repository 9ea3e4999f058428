// Filter 32000: one LZF stream. The parameters are only hints.
#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

// Like h5py's filter, fails on a chunk that would grow.
class Lzf final : public StreamFilter {
 public:
  Lzf() : StreamFilter(kLzf, 0) {}

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    return StreamFilter::encode(in, out.first(in.size()), work);
  }
};

}  // namespace

std::unique_ptr<Filter> make_lzf(Parameters) { return std::make_unique<Lzf>(); }

}  // namespace h5jet::codec
