// Writes Blosc1 chunks.
#pragma once

#include "codec/blosc/compressor.h"

namespace h5jet::codec::blosc {

class Encoder {
 public:
  // `element_size` is 1 to 255.
  Encoder(Compressor compressor, unsigned level, Shuffle shuffle, std::size_t element_size) noexcept;

  [[nodiscard]] Compressor compressor() const noexcept { return compressor_; }
  [[nodiscard]] bool compresses() const noexcept { return level_ > 0; }
  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept;
  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes) const noexcept;
  [[nodiscard]] std::size_t context_bytes(std::size_t plain_bytes) const noexcept;

  // Empty if the chunk does not shrink.
  [[nodiscard]] Written encode(ConstBytes in, Bytes out, Bytes work) const noexcept;

 private:
  [[nodiscard]] std::size_t block_bytes(std::size_t plain_bytes) const noexcept;
  [[nodiscard]] bool splits(std::size_t block_bytes) const noexcept;
  [[nodiscard]] ConstBytes shuffled(ConstBytes block, Bytes work) const noexcept;
  [[nodiscard]] Written encode_blocks(ConstBytes in, Bytes out, Bytes work) const noexcept;

  Compressor compressor_;
  unsigned level_;
  Shuffle shuffle_;
  std::size_t element_size_;
  const Stream* stream_;
  int stream_level_;
};

}  // namespace h5jet::codec::blosc
