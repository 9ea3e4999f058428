// Filter 1: one zlib stream. The parameter is the level.
#include "codec/registry.h"
#include "codec/streams/zlib.h"

namespace h5jet::codec {
namespace {

class Deflate final : public Filter {
 public:
  explicit Deflate(unsigned level) : level_(level) {}

  std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override { return zlib_bound(plain_bytes); }
  std::size_t context_bytes(std::size_t, Direction direction) const noexcept override {
    return zlib_context_bytes(direction);
  }
  Written decode(ConstBytes in, Bytes out, Bytes) const noexcept override { return zlib_decode(in, out); }
  Written encode(ConstBytes in, Bytes out, Bytes) const noexcept override { return zlib_encode(in, out, level_); }

 private:
  unsigned level_;
};

}  // namespace

std::unique_ptr<Filter> make_deflate(Parameters parameters) {
  if (parameters.size() != 1 || parameters[0] > kMaxZlibLevel) return nullptr;
  return std::make_unique<Deflate>(parameters[0]);
}

}  // namespace h5jet::codec
