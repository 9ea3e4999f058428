// Loads the chunks of one array that the program is expected to read, while it computes. It never makes a call wait for
// a request that the program did not make, and never fails one.
#pragma once

#include "engine/prefetch/random_access_predictor.h"
#include "engine/prefetch/strided_predictor.h"
#include "engine/read/read.h"

namespace h5jet::engine {

// Call `stop` before it is destroyed.
class Prefetcher {
 public:
  Prefetcher(Array& array, ActiveStrides& active) : queue_(array), strided_(active) {}

  // Call after every served read.
  void note_read(const ReadTally& tally) noexcept { queue_.note_used(tally.prefetched); }

  // Call after that if the read was of a box.
  void observe(Runtime& runtime, const ObservedRead& read) noexcept {
    try {
      for (Predictor* predictor : predictors()) {
        if (predictor->observe(runtime, read, queue_)) return;
      }
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the program's read is done
    }
  }

  // For a box that something else than this array's own reads has predicted.
  void expect(Runtime& runtime, const layout::Grid& grid, const layout::Box& box, float w0) noexcept {
    try {
      strided_.expect(runtime, grid, box, w0, queue_);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is only a prefetch
    }
  }

  void resized() noexcept {
    for (Predictor* predictor : predictors()) predictor->resized();
  }

  // Drops what was prefetched and not used.
  void stop(Runtime& runtime) noexcept { queue_.stop(runtime); }

 private:
  std::array<Predictor*, 2> predictors() { return {&strided_, &random_access_}; }

  PrefetchQueue queue_;
  StridedPredictor strided_;
  RandomAccessPredictor random_access_;
};

}  // namespace h5jet::engine
