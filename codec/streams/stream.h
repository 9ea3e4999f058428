// The compressed formats that filters wrap, behind one interface.
#pragma once

#include <algorithm>

#include "codec/filter.h"

namespace h5jet::codec {

// Both directions fail if the result would not fit `out`. Levels are on each format's usual scale.
struct Stream {
  Written (*decode)(ConstBytes in, Bytes out) noexcept;
  Written (*encode)(ConstBytes in, Bytes out, int level) noexcept;
  std::size_t (*bound)(std::size_t plain_bytes) noexcept;
  std::size_t (*context_bytes)(std::size_t plain_bytes, int level, Direction direction) noexcept;
};

inline std::size_t no_context(std::size_t, int, Direction) noexcept { return 0; }

extern const Stream kZlib;  // ignores bytes after the end of the stream, as zlib does
extern const Stream kZstd;
extern const Stream kLz4;  // the level is the acceleration
extern const Stream kLz4Hc;
extern const Stream kSnappy;
extern const Stream kLzf;
extern const Stream kBloscLz;

// Formats that keep their sizes in an int stop a little below 2 GiB.
inline constexpr std::size_t kMaxIntSizedBytes = 0x7e000000;

// For containers in which a stream as long as its decoded form is stored raw. `out` has the stream's bound.
inline std::size_t encode_or_copy(const Stream& stream, ConstBytes in, Bytes out, int level) noexcept {
  const Written size = stream.encode(in, out.first(stream.bound(in.size())), level);
  if (size && *size < in.size()) return *size;
  std::ranges::copy(in, out.begin());
  return in.size();
}

inline bool decode_or_copy(const Stream& stream, ConstBytes in, Bytes out) noexcept {
  if (in.size() != out.size()) return stream.decode(in, out) == out.size();
  std::ranges::copy(in, out.begin());
  return true;
}

// A filter whose chunks are one bare stream.
class StreamFilter : public Filter {
 public:
  StreamFilter(const Stream& stream, int level) : stream_(stream), level_(level) {}

  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept override {
    return stream_.bound(plain_bytes);
  }
  [[nodiscard]] std::size_t context_bytes(std::size_t plain_bytes, Direction direction) const noexcept override {
    return stream_.context_bytes(plain_bytes, level_, direction);
  }
  [[nodiscard]] Written decode(ConstBytes in, Bytes out, Bytes) const noexcept override {
    return stream_.decode(in, out);
  }
  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes) const noexcept override {
    return stream_.encode(in, out, level_);
  }

 private:
  Stream stream_;
  int level_;
};

}  // namespace h5jet::codec
