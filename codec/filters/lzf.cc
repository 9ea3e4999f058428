// Filter 32000: one LZF stream. The parameters are only hints.
#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

class Lzf final : public StreamFilter {
 public:
  Lzf() : StreamFilter(kLzf, 0) {}

  [[nodiscard]] bool gives_up_on_noise() const noexcept override { return true; }

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    return StreamFilter::encode(in, out.first(in.size() - 1), work);
  }
};

}  // namespace

std::unique_ptr<Filter> make_lzf(Parameters) { return std::make_unique<Lzf>(); }

}  // namespace h5jet::codec
