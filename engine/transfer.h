// One array's part of a read or write: pieces, each in another chunk, and the means to copy them.
#pragma once

#include <algorithm>
#include <cstddef>

#include "base/bytes.h"
#include "cache/key.h"
#include "engine/exec/workers.h"
#include "engine/storage/byte_source.h"
#include "layout/plan.h"

namespace h5jet::engine {

using layout::Share;

struct Piece {
  cache::ChunkId chunk = 0;
  std::size_t bytes = 0;       // that it uses of the chunk
  std::size_t pass_bytes = 0;  // all that a reader or a writer of the chunk can use
  bool whole = false;          // the piece uses every one of those
};

// Any number of threads may copy different pieces or shares at once. A plain Transfer is a gather, for a write.
class Transfer {
 public:
  virtual ~Transfer() = default;
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual Piece piece(std::size_t index) const = 0;

  // Between the program's buffer and the decoded chunk: out of the chunk for a scatter, into it for a gather.
  virtual void copy(std::size_t index, Share share, std::byte* chunk) const = 0;
};

// For a read. It can also do without the decoded chunk.
class Scatter : public Transfer {
 public:
  static constexpr std::size_t kLargestShuffledElement = 16384;

  // As `copy`, from a chunk that is still shuffled by the size of its elements, which is at most the above.
  virtual void copy_shuffled(std::size_t index, Share share, const std::byte* planes) const = 0;

  // Where the program wants the entire chunk, unchanged and in one stretch; else null.
  [[nodiscard]] virtual std::byte* destination(std::size_t index) const = 0;

  // The bytes of the chunk from the first that the piece uses to the last.
  [[nodiscard]] virtual ByteRange span(std::size_t index) const = 0;

  // The pieces fall into groups of this many that write to the same cache lines.
  [[nodiscard]] virtual std::size_t interleaved_pieces() const { return 1; }

  // For a chunk that is not allocated.
  [[nodiscard]] virtual bool can_fill() const = 0;
  virtual void fill(std::size_t index) const = 0;
};

// Calls `work(share)` for each share of a copy of `bytes`, on several threads if that is large.
template <typename Work>
void in_shares(Workers& workers, std::size_t bytes, const Work& work) {
  constexpr std::size_t kShareBytes = 256 * kKiB;
  const std::size_t shares = std::min<std::size_t>(bytes / kShareBytes, std::size_t{4} * workers.threads());
  if (shares < 2 || workers.threads() == 1) {
    work(Share{});
    return;
  }
  const auto one_share = [&](std::size_t index) { work(Share{.index = index, .of = shares}); };
  workers.split(shares, std::cref(one_share));
}

// The copy of one piece.
struct PieceCopy {
  void run(Workers& workers, std::byte* chunk) const {
    in_shares(workers, bytes, [&](Share share) { transfer.copy(index, share, chunk); });
  }

  const Transfer& transfer;
  std::size_t index = 0;
  std::size_t bytes = 0;
};

}  // namespace h5jet::engine
