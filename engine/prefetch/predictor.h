// One way to tell from the reads so far which chunks of an array the program will read next.
#pragma once

#include "engine/prefetch/prefetch_queue.h"
#include "engine/read/read.h"
#include "layout/plan.h"

namespace h5jet::engine {

// A read of a box that has just been served.
struct ObservedRead {
  const layout::Grid& grid;
  const layout::Box& box;
  const layout::Plan& plan;
  const ReadTally& tally;
  float w0 = 0;
};

class Predictor {
 public:
  virtual ~Predictor() = default;

  // Starts whatever prefetches the read suggests. True if the reads follow this predictor's pattern, so that no other
  // need look at this one.
  virtual bool observe(Runtime& runtime, const ObservedRead& read, PrefetchQueue& queue) = 0;

  // The array has another extent now.
  virtual void resized() noexcept = 0;
};

}  // namespace h5jet::engine
