// The chunk format of Blosc and Blosc2.
//
// A header is followed by the offset of each block. A block is shuffled, then compressed as one stream or as one for
// each byte of an element, and each stream follows its size. Integers are little-endian.
//
// The libraries are not used because they start threads and change their output as the environment tells them, print
// on errors, and allocate on every call.
#pragma once

#include <cstdint>
#include <optional>

#include "codec/streams/stream.h"

namespace h5jet::codec::blosc {

enum class Generation : std::uint8_t { kBlosc1, kBlosc2 };
enum class Shuffle : std::uint8_t { kNone, kBytes, kBits };

inline constexpr std::size_t kHeaderBytes = 16;
inline constexpr std::size_t kSizeBytes = 4;
inline constexpr unsigned kBlosc1Version = 2;
inline constexpr unsigned kBlosc2Version = 5;
inline constexpr unsigned kStreamVersion = 1;

inline constexpr unsigned kShuffleFlag = 0x01;
inline constexpr unsigned kRawFlag = 0x02;
inline constexpr unsigned kBitshuffleFlag = 0x04;
inline constexpr unsigned kDeltaFlag = 0x08;
inline constexpr unsigned kUnsplitFlag = 0x10;
inline constexpr unsigned kFormatShift = 5;

// Blosc2's filter ids are those of Shuffle, then delta, then this one, which is lossy and needs no decoding.
inline constexpr std::size_t kFilterSlots = 6;
inline constexpr unsigned kTruncatePrecision = 4;

// Larger blocks are refused, to bound the work area. Neither library chooses them unasked.
inline constexpr std::size_t kMaxBlockBytes = 8 * kMiB;

// Blosc1 splits a block into streams only within these limits, whatever the flag says.
constexpr bool splittable(std::size_t block_bytes, std::size_t element_size) {
  return element_size <= 16 && block_bytes / element_size >= 128;
}

// Blosc1 skips the bit shuffle unless the block holds a multiple of eight elements.
constexpr bool blosc1_bitshuffles(std::size_t block_bytes, std::size_t element_size) {
  return block_bytes / element_size % 8 == 0;
}

// A checked header, and a view of what follows it.
class Chunk {
 public:
  // Ignores bytes after the chunk's end. Empty if the header is bad or asks for what is not implemented.
  static std::optional<Chunk> parse(ConstBytes in, Generation generation) noexcept;

  [[nodiscard]] std::size_t element_size() const noexcept { return element_size_; }
  [[nodiscard]] std::size_t stored_bytes() const noexcept { return stored_.size(); }
  [[nodiscard]] std::size_t plain_bytes() const noexcept { return plain_bytes_; }
  [[nodiscard]] std::size_t block_bytes() const noexcept { return block_bytes_; }

  // `out` is the size of that block, and `work` at least that.
  [[nodiscard]] bool decode_block(std::size_t index, Bytes out, Bytes work) const noexcept;

  [[nodiscard]] Written decode(Bytes out, Bytes work) const noexcept;

 private:
  bool parse_blosc1_flags(unsigned flags) noexcept;
  bool parse_blosc2_extension(ConstBytes extension) noexcept;
  [[nodiscard]] bool decode_streams(std::size_t index, Bytes out) const noexcept;

  ConstBytes stored_;
  Generation generation_ = Generation::kBlosc1;
  std::size_t header_bytes_ = kHeaderBytes;
  std::size_t element_size_ = 0;
  std::size_t plain_bytes_ = 0;
  std::size_t block_bytes_ = 0;
  const Stream* stream_ = nullptr;
  Shuffle shuffle_ = Shuffle::kNone;
  bool split_ = false;
  bool raw_ = false;
  bool zeros_ = false;
};

// What decoding a chunk may allocate, whichever compressor it names.
std::size_t decode_context_bytes(std::size_t plain_bytes) noexcept;

}  // namespace h5jet::codec::blosc
