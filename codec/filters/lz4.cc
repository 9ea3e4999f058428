// Filter 32004: LZ4 in blocks. The optional parameter is the block size.
//
// A chunk is its decoded size (8 bytes) and block size (4), then each block's size (4) and bytes, all big-endian. A
// block that is as long as its decoded form is stored raw.
#include <algorithm>

#include "codec/reader.h"
#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kLz4HeaderBytes = 12;
constexpr std::size_t kLz4SizeBytes = 4;
constexpr std::size_t kDefaultBlockBytes = 1024 * kMiB;

class Lz4 final : public Filter {
 public:
  explicit Lz4(std::size_t block_bytes) : block_bytes_(block_bytes) {}

  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override {
    return kLz4HeaderBytes + (kLz4SizeBytes * divide_up(plain_bytes, block_bytes_)) + kLz4.bound(plain_bytes);
  }

  [[nodiscard]] Written decode(ConstBytes in, Bytes out, Bytes) const noexcept override {
    Reader reader(in);
    const auto size = reader.big<std::uint64_t>();
    const std::size_t block_bytes = reader.big<std::uint32_t>();
    if (size > out.size() || block_bytes == 0) return {};
    for (std::size_t at = 0; at < size; at += block_bytes) {
      const Bytes block = out.subspan(at, std::min(block_bytes, size - at));
      if (!decode_or_copy(kLz4, reader.take(reader.big<std::uint32_t>()), block)) return {};
    }
    return size;
  }

  [[nodiscard]] bool can_encode(std::size_t plain_bytes) const noexcept override {
    return plain_bytes <= kMaxIntSizedBytes;
  }

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes) const noexcept override {
    const std::size_t block_bytes = std::min(block_bytes_, in.size());
    store_big<std::uint64_t>(in.size(), out.data());
    store_big(static_cast<std::uint32_t>(block_bytes), &out[sizeof(std::uint64_t)]);
    std::size_t size = kLz4HeaderBytes;
    for (std::size_t at = 0; at < in.size(); at += block_bytes) {
      const ConstBytes block = in.subspan(at, std::min(block_bytes, in.size() - at));
      const std::size_t stream_bytes = encode_or_copy(kLz4, block, out.subspan(size + kLz4SizeBytes), 1);
      store_big(static_cast<std::uint32_t>(stream_bytes), &out[size]);
      size += kLz4SizeBytes + stream_bytes;
    }
    return size;
  }

 private:
  std::size_t block_bytes_;
};

}  // namespace

std::unique_ptr<Filter> make_lz4(Parameters parameters) {
  const std::size_t block_bytes = parameter_or(parameters, 0, 0);
  return std::make_unique<Lz4>(block_bytes != 0 ? block_bytes : kDefaultBlockBytes);
}

}  // namespace h5jet::codec
