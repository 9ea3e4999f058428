// The decode stage: turns a chunk's stored bytes into its elements, in memory that is kept or in the program's buffer.
// Any thread may call these.
#pragma once

#include <cstdint>

#include "engine/format.h"
#include "engine/transfer.h"

namespace h5jet::engine {

struct StoredBytes {
  ConstBytes bytes;
  std::uint32_t mask = 0;
};

// A piece of a chunk that is not kept, and so is best decoded as close to the program's buffer as possible.
struct UncachedPiece {
  const Scatter& scatter;
  std::size_t index = 0;
  std::size_t bytes = 0;
  std::size_t skipped_bytes = 0;  // at the start of a raw chunk, which are not fetched
};

class Decoder {
 public:
  Decoder(const Format& format, Workers& workers) : format_(format), workers_(workers) {}

  // Into a whole chunk. False if the bytes are damaged.
  [[nodiscard]] std::size_t scratch_bytes(std::uint32_t mask) const;
  [[nodiscard]] bool decode(StoredBytes stored, Bytes chunk, Bytes scratch) const noexcept;

  // Decodes and scatters in one.
  [[nodiscard]] std::size_t scratch_bytes(std::uint32_t mask, UncachedPiece piece) const;
  [[nodiscard]] bool decode(StoredBytes stored, UncachedPiece piece, Bytes scratch) const noexcept;

  // What a chunk that is not allocated holds.
  void fill(Bytes chunk) const noexcept;

 private:
  [[nodiscard]] bool ends_with_shuffle(std::uint32_t mask) const;
  [[nodiscard]] bool is_huge() const;
  [[nodiscard]] std::size_t staged_scratch_bytes(std::uint32_t mask) const;
  // Decodes into the start of `scratch`, and then calls `finish(share, decoded)`.
  template <typename Finish>
  bool decode_staged(StoredBytes stored, Bytes scratch, const Finish& finish) const noexcept;

  const Format& format_;
  Workers& workers_;
};

}  // namespace h5jet::engine
