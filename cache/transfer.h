// One read or write as the cache sees it: pieces, each in another chunk, and the means to copy them.
#pragma once

#include <cstddef>

#include "cache/key.h"

namespace h5jet::cache {

struct Piece {
  ChunkId chunk = 0;
  std::size_t bytes = 0;       // of the chunk
  std::size_t pass_bytes = 0;  // all that a reader or a writer of the chunk can use
  bool whole = false;          // the piece uses every one of those
};

// One of `of` parts of a piece.
struct Share {
  std::size_t index = 0;
  std::size_t of = 1;
};

// Any number of threads may copy different pieces or shares at once.
class Transfer {
 public:
  virtual ~Transfer() = default;
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual Piece piece(std::size_t index) const = 0;
};

class Reading : public Transfer {
 public:
  static constexpr std::size_t kLargestShuffledElement = 16384;

  virtual void copy_out(std::size_t index, Share share, const std::byte* chunk) const = 0;

  // As `copy_out`, from a chunk that is still shuffled by the size of its elements, which is at most the above.
  virtual void copy_out_shuffled(std::size_t index, Share share, const std::byte* planes) const = 0;

  // Where the program wants the entire chunk, unchanged and in one stretch; else null.
  [[nodiscard]] virtual std::byte* destination(std::size_t index) const = 0;

  // For a chunk that is not allocated.
  [[nodiscard]] virtual bool can_fill() const = 0;
  virtual void fill_out(std::size_t index) const = 0;
};

class Writing : public Transfer {
 public:
  virtual void copy_in(std::size_t index, Share share, std::byte* chunk) const = 0;
};

}  // namespace h5jet::cache
