// The chunks of one array that are being loaded for reads that the program has not made yet.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "engine/array.h"
#include "engine/runtime.h"

namespace h5jet::engine {

// Each member takes the runtime, because a forked child has another.
class PrefetchQueue {
 public:
  explicit PrefetchQueue(Array& array) : array_(array) {}

  [[nodiscard]] const Array& array() const { return array_; }
  [[nodiscard]] bool is_possible(Runtime& runtime) const;

  // Whether a chunk is in memory, if only to be revalidated, or on its way there.
  [[nodiscard]] bool is_at_hand(Runtime& runtime, ChunkId chunk) const;

  // Starts to load those of `chunks` that are not in memory, as far as `quota` allows.
  void start(Runtime& runtime, std::span<const ChunkId> chunks, cache::Quota& quota, float w0);

  // How many chunks were started after the last one that has been used, or evicted.
  std::size_t outstanding(Runtime& runtime);
  void note_used(std::size_t chunks) noexcept { used_ += chunks; }

  enum class Outcome : std::uint8_t {
    kUntried,  // nothing was started, as near the dataset's edge
    kGain,
    kLoss,  // more was started in vain than was used
  };

  // Drops what was prefetched and not used. It does not wait for a file read that a worker has begun.
  Outcome cancel(Runtime& runtime) noexcept;

  // The same, and frees what the cancelled jobs hold.
  void stop(Runtime& runtime) noexcept;

 private:
  class Batch;

  Array& array_;
  std::deque<ChunkId> started_;  // and perhaps not used yet
  std::size_t used_ = 0;         // since the last `cancel`
  std::vector<std::weak_ptr<cache::PendingLoad>> jobs_;
  std::vector<std::shared_ptr<cache::PendingLoad>> cancelled_jobs_;  // which may still be reading the file
};

}  // namespace h5jet::engine
