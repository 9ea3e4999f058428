// Filter 32008: the bit shuffle in blocks, each optionally compressed. The parameters are two version numbers, the
// element size, the elements in a block, the compressor and its level.
//
// A compressed chunk is its decoded size (8 bytes) and block size (4), then each block's size (4) and stream, all
// big-endian. Elements after the last whole group of eight follow raw.
#include "codec/bitshuffle.h"

#include <algorithm>

#include "codec/reader.h"
#include "codec/registry.h"
#include "codec/streams/stream.h"

namespace h5jet::codec {
namespace {

constexpr std::size_t kHeaderBytes = 12;
constexpr std::size_t kSizeBytes = 4;

constexpr unsigned kUncompressed = 0;
constexpr unsigned kWithLz4 = 2;
constexpr unsigned kWithZstd = 3;

// As version 0.4 stores them, with the default block size and level 1.
std::vector<unsigned> trial_with(unsigned compressor) { return {0, 4, kTrialElementSize, 0, compressor, 1}; }

struct Blocking {
  std::size_t element_size;
  std::size_t block_bytes;

  [[nodiscard]] std::size_t group_bytes() const { return element_size * kBitshuffleGroup; }
  [[nodiscard]] bool valid() const { return block_bytes != 0 && block_bytes % group_bytes() == 0; }
  [[nodiscard]] std::size_t grouped_bytes(std::size_t size) const { return size - (size % group_bytes()); }

  // Calls `visit(offset, size)` for each block of a buffer until one fails.
  bool for_each_block(std::size_t size, auto visit) const {
    if (size % element_size != 0) return false;
    const std::size_t end = grouped_bytes(size);
    for (std::size_t at = 0; at < end; at += block_bytes) {
      if (!visit(at, std::min(block_bytes, end - at))) return false;
    }
    return true;
  }
};

class Plain final : public Filter {
 public:
  explicit Plain(Blocking blocking) : blocking_(blocking) {}

  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override { return plain_bytes; }

  [[nodiscard]] std::vector<unsigned> trial_parameters() const override { return trial_with(kUncompressed); }

  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes, Direction) const noexcept override {
    return std::min(plain_bytes, blocking_.block_bytes);
  }

  [[nodiscard]] Written decode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    return apply(bitunshuffle, in, out, work);
  }

  [[nodiscard]] bool can_encode(std::size_t plain_bytes) const noexcept override {
    return plain_bytes % blocking_.element_size == 0;
  }

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    return apply(bitshuffle, in, out, work);
  }

 private:
  [[nodiscard]] Written apply(decltype(bitshuffle) convert, ConstBytes in, Bytes out, Bytes work) const {
    const auto convert_block = [&](std::size_t at, std::size_t size) {
      convert(in.subspan(at, size), blocking_.element_size, &out[at], work.data());
      return true;
    };
    if (in.size() > out.size() || !blocking_.for_each_block(in.size(), convert_block)) return {};
    const std::size_t end = blocking_.grouped_bytes(in.size());
    std::ranges::copy(in.subspan(end), out.subspan(end).begin());
    return in.size();
  }

  Blocking blocking_;
};

class Compressed final : public Filter {
 public:
  Compressed(Blocking blocking, const Stream& stream, int level)
      : blocking_(blocking), stream_(stream), level_(level) {}

  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override {
    const std::size_t block_bytes = blocking_.block_bytes;
    const std::size_t whole_blocks = plain_bytes / block_bytes * (kSizeBytes + stream_.bound(block_bytes));
    return kHeaderBytes + whole_blocks + kSizeBytes + stream_.bound(plain_bytes % block_bytes);
  }

  [[nodiscard]] std::vector<unsigned> trial_parameters() const override {
    return trial_with(&stream_ == &kZstd ? kWithZstd : kWithLz4);
  }

  // Detectors write chunks directly, with blocks that need not be those of the parameters.
  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes, Direction direction) const noexcept override {
    if (direction == Direction::kEncode) return 2 * std::min(plain_bytes, blocking_.block_bytes);
    return std::min(plain_bytes, std::max(blocking_.block_bytes, kMiB));
  }

  [[nodiscard]] std::size_t context_bytes(std::size_t plain_bytes, Direction direction) const noexcept override {
    return stream_.context_bytes(std::min(plain_bytes, blocking_.block_bytes), level_, direction);
  }

  [[nodiscard]] Written decode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    Reader reader(in);
    const auto total = reader.big<std::uint64_t>();
    const Blocking stored{blocking_.element_size, reader.big<std::uint32_t>()};
    const auto decode_block = [&](std::size_t at, std::size_t size) {
      const Bytes block = out.subspan(at, size);
      if (size > work.size() || stream_.decode(reader.take(reader.big<std::uint32_t>()), block) != size) return false;
      bitunshuffle(block, stored.element_size, block.data(), work.data());
      return true;
    };
    if (total > out.size() || !stored.valid() || !stored.for_each_block(total, decode_block)) return {};
    const std::size_t end = stored.grouped_bytes(total);
    std::ranges::copy(reader.take(total - end), out.subspan(end).begin());
    return reader.ok() ? Written(total) : std::nullopt;
  }

  [[nodiscard]] bool can_encode(std::size_t plain_bytes) const noexcept override {
    return plain_bytes % blocking_.element_size == 0 && plain_bytes <= kMaxIntSizedBytes;
  }

  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept override {
    store_big<std::uint64_t>(in.size(), out.data());
    store_big(static_cast<std::uint32_t>(blocking_.block_bytes), &out[sizeof(std::uint64_t)]);
    std::size_t written = kHeaderBytes;
    const auto encode_block = [&](std::size_t at, std::size_t size) {
      bitshuffle(in.subspan(at, size), blocking_.element_size, work.data(), &work[size]);
      const Written stream_bytes = stream_.encode(work.first(size), out.subspan(written + kSizeBytes), level_);
      if (!stream_bytes) return false;
      store_big(static_cast<std::uint32_t>(*stream_bytes), &out[written]);
      written += kSizeBytes + *stream_bytes;
      return true;
    };
    if (!blocking_.for_each_block(in.size(), encode_block)) return {};
    const ConstBytes leftover = in.subspan(blocking_.grouped_bytes(in.size()));
    std::ranges::copy(leftover, out.subspan(written).begin());
    return written + leftover.size();
  }

 private:
  Blocking blocking_;
  const Stream& stream_;
  int level_;
};

// Part of the format, since plain chunks do not record it.
std::size_t default_block_elements(std::size_t element_size) {
  return std::max<std::size_t>(8 * kKiB / element_size / kBitshuffleGroup * kBitshuffleGroup, 128);
}

}  // namespace

std::unique_ptr<Filter> make_bitshuffle(Parameters parameters) {
  const std::size_t element_size = parameter_or(parameters, 2, 0);
  if (element_size == 0) return nullptr;
  const std::size_t elements = parameter_or(parameters, 3, 0);
  const Blocking blocking{element_size,
                          element_size * (elements != 0 ? elements : default_block_elements(element_size))};
  if (!blocking.valid() || blocking.block_bytes > kMaxIntSizedBytes) return nullptr;
  switch (parameter_or(parameters, 4, 0)) {
    case kUncompressed:
      return std::make_unique<Plain>(blocking);
    case kWithLz4:
      return std::make_unique<Compressed>(blocking, kLz4, 1);
    case kWithZstd:
      return std::make_unique<Compressed>(blocking, kZstd, static_cast<int>(parameter_or(parameters, 5, 0)));
    default:
      return nullptr;
  }
}

}  // namespace h5jet::codec
