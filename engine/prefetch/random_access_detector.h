// Notices that small reads land at random all over a range of a dataset, and names the chunks of that range in turn.
// Each read of a new chunk allows a few prefetches, so prefetching ends when the program has seen its whole range.
#pragma once

#include <cstdint>
#include <optional>

namespace h5jet::engine {

// Chunks are given by their positions in row-major order.
class RandomAccessDetector {
 public:
  // `is_new` says that the program had not used the chunk before. Gives the number of chunks to prefetch now, which is
  // 0 for a range of more than `most_chunks`.
  unsigned observe(std::uint64_t position, bool is_new, std::uint64_t most_chunks);

  // Goes through the range once.
  std::optional<std::uint64_t> next_prediction();

 private:
  static constexpr std::uint64_t kFewestNewChunks = 16;  // before the first prediction

  std::uint64_t lowest_ = UINT64_MAX;
  std::uint64_t highest_ = 0;
  std::uint64_t latest_ = 0;
  std::uint64_t new_chunks_ = 0;
  std::uint64_t returns_ = 0;  // to an earlier chunk from a distant one
  std::uint64_t predicted_until_ = 0;
};

}  // namespace h5jet::engine
