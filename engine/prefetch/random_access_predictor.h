// Prefetches the rest of a range in which small reads land at random, as those of a training loop do.
#pragma once

#include "engine/prefetch/predictor.h"
#include "engine/prefetch/random_access_detector.h"

namespace h5jet::engine {

class RandomAccessPredictor final : public Predictor {
 public:
  bool observe(Runtime& runtime, const ObservedRead& read, PrefetchQueue& queue) override;
  void resized() noexcept override { detector_ = {}; }  // its positions are those of the old extent

 private:
  RandomAccessDetector detector_;
};

}  // namespace h5jet::engine
