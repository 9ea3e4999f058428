// Compresses a chunk into a Blosc2 frame, with the blocks and streams that the registered filter would choose.
#pragma once

#include <span>

#include "codec/blosc/frame_writer.h"

namespace h5jet::codec::blosc {

class FrameEncoder {
 public:
  // A `block_bytes` of 0 leaves the size to the level. Input that is exactly an array of `shape` is tiled, and `shape`
  // may be empty.
  FrameEncoder(const Settings& settings, std::size_t block_bytes, std::span<const std::size_t> shape) noexcept;

  // These hold for any input of up to `plain_bytes`.
  [[nodiscard]] bool can_encode(std::size_t plain_bytes) const noexcept;
  [[nodiscard]] std::size_t max_encoded_bytes(std::size_t plain_bytes) const noexcept;
  [[nodiscard]] std::size_t work_bytes(std::size_t plain_bytes) const noexcept;
  [[nodiscard]] std::size_t context_bytes(std::size_t plain_bytes) const noexcept;

  // A chunk that does not shrink goes into the frame as it is.
  [[nodiscard]] std::size_t encode(ConstBytes in, Bytes out, Bytes work) const noexcept;

 private:
  [[nodiscard]] bool splits(std::size_t block_bytes, Shuffle shuffle) const noexcept;
  [[nodiscard]] std::size_t block_bytes(std::size_t plain_bytes, Shuffle shuffle) const noexcept;
  [[nodiscard]] Blocking blocking_of(std::size_t plain_bytes) const noexcept;
  [[nodiscard]] Blocking upper_bound(std::size_t plain_bytes) const noexcept;

  [[nodiscard]] std::size_t encode_chunk(const Blocking& blocking, ConstBytes in, Bytes out, Bytes work) const noexcept;
  [[nodiscard]] Written encode_blocks(const Blocking& blocking, ConstBytes in, Bytes out, Bytes work) const noexcept;
  [[nodiscard]] ConstBytes block_of(const Blocking& blocking, ConstBytes in, std::size_t index,
                                    Bytes room) const noexcept;
  [[nodiscard]] ConstBytes shuffled(ConstBytes block, Bytes work) const noexcept;

  Settings settings_;
  std::size_t given_block_bytes_;
  const Stream* stream_;
  int stream_level_;
  std::size_t array_bytes_ = 0;
  std::optional<Blocking> tiled_;  // for input of `array_bytes_`
};

}  // namespace h5jet::codec::blosc
