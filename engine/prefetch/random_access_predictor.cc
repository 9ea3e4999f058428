#include "engine/prefetch/random_access_predictor.h"

#include <vector>

namespace h5jet::engine {

bool RandomAccessPredictor::observe(Runtime& runtime, const ObservedRead& read, PrefetchQueue& queue) {
  if (read.plan.size() != 1) return false;
  const layout::Piece piece = read.plan.piece(0);
  if (2 * piece.elements > read.grid.chunk_elements()) return false;

  cache::Quota& quota = runtime.cache().random_prefetch_quota();
  const std::size_t bytes = queue.array().chunk_bytes();
  const bool reached_new_chunk = read.tally.first_used > 0;
  const bool pays =
      reached_new_chunk && (bytes >= kTaskBytes / 2 || queue.array().source().is_slow()) && queue.is_possible(runtime);
  const unsigned due =
      detector_.observe(read.grid.position_of(piece.chunk), reached_new_chunk, pays ? quota.limit() / bytes : 0);
  if (due == 0) return false;

  std::vector<ChunkId> chunks;
  while (chunks.size() < due) {
    const std::optional<std::uint64_t> position = detector_.next_prediction();
    if (!position) break;
    const ChunkId chunk = read.grid.chunk_in_position(*position);
    if (!queue.is_at_hand(runtime, chunk)) chunks.push_back(chunk);
  }
  queue.start(runtime, chunks, quota, read.w0);
  return true;
}

}  // namespace h5jet::engine
