// Filter 2: the byte shuffle. The parameter is the element size.
#include "codec/shuffle.h"

#include "codec/registry.h"

namespace h5jet::codec {
namespace {

class Shuffle final : public Filter {
 public:
  explicit Shuffle(std::size_t element_size) : element_size_(element_size) {}

  std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override { return plain_bytes; }

  Written decode(ConstBytes in, Bytes out, Bytes) const noexcept override {
    if (in.size() > out.size()) return {};
    unshuffle_buffer(in, element_size_, out.data());
    return in.size();
  }

  Written encode(ConstBytes in, Bytes out, Bytes) const noexcept override {
    shuffle_buffer(in, element_size_, out.data());
    return in.size();
  }

 private:
  std::size_t element_size_;
};

// HDF5 gives the filter no parameter in a dataset of variable-length values. It then fails on every chunk, and so each
// is stored with the filter skipped.
class SkippedShuffle final : public ReadOnlyFilter {
 public:
  std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override { return plain_bytes; }
  Written decode(ConstBytes, Bytes, Bytes) const noexcept override { return {}; }
};

}  // namespace

std::unique_ptr<Filter> make_shuffle(Parameters parameters) {
  if (parameters.empty()) return std::make_unique<SkippedShuffle>();
  if (parameters.size() != 1 || parameters[0] == 0) return nullptr;
  return std::make_unique<Shuffle>(parameters[0]);
}

}  // namespace h5jet::codec
