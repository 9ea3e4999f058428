// Prefetches along a constant stride, in any direction.
#pragma once

#include "cache/intrusive_list.h"
#include "engine/prefetch/lookahead.h"
#include "engine/prefetch/pace.h"
#include "engine/prefetch/predictor.h"
#include "engine/prefetch/stride_detector.h"

namespace h5jet::engine {

class ActiveStrides;

class StridedPredictor final : public Predictor {
 public:
  explicit StridedPredictor(ActiveStrides& active) : active_(active) {}
  StridedPredictor(const StridedPredictor&) = delete;
  StridedPredictor& operator=(const StridedPredictor&) = delete;
  ~StridedPredictor() override;

  bool observe(Runtime& runtime, const ObservedRead& read, PrefetchQueue& queue) override;
  void resized() noexcept override {}

  // Prefetches a box that a stride through another array leads to.
  void expect(Runtime& runtime, const layout::Grid& grid, const layout::Box& box, float w0, PrefetchQueue& queue);

 private:
  friend class ActiveStrides;

  void advance(Runtime& runtime, const ObservedRead& read, PrefetchQueue& queue);

  ActiveStrides& active_;
  StrideDetector detector_;
  Lookahead lookahead_;
  Pace pace_;

  // These belong to `active_`.
  PrefetchQueue* listed_queue_ = nullptr;  // null while it is not listed
  std::uint64_t last_read_ = 0;
  cache::Link<StridedPredictor> link_;
};

// The strided predictors of one HDF5 library that may have chunks outstanding, least recently read first. A program
// gives no sign that it has left a stride for good, and those chunks would keep the quota from the strides that go on.
class ActiveStrides {
 public:
  // Call for each read, listed or not.
  void note_read(StridedPredictor& predictor) noexcept;
  // Lists a predictor that is about to prefetch, and cancels the prefetches of idle ones if the quota is running out.
  void make_room_for(Runtime& runtime, StridedPredictor& predictor, PrefetchQueue& queue) noexcept;
  void remove(StridedPredictor& predictor) noexcept;

 private:
  cache::IntrusiveList<StridedPredictor, &StridedPredictor::link_> listed_;
  std::uint64_t reads_ = 0;
};

}  // namespace h5jet::engine
