// The batches of one call. The caller fills them in a plain loop while the workers run the earlier ones.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "cache/batch.h"

namespace h5jet::cache {

// An entry that stays in memory until its batch has run.
struct Hold {
  Pin pin;
  bool then_drop = false;
};

class BatchQueue {
 public:
  BatchQueue(Cache& cache, Array& array, Purpose purpose) : cache_(cache), array_(array), purpose_(purpose) {}

  // Takes `hold` only if the step is added.
  Batch::Added add(Step step, ChunkId chunk, Hold& hold);

  // Completes the oldest batch, which frees its memory. False if there was none.
  bool retire_oldest();

  // Completes every batch. False if a step of any has failed.
  bool drain();

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  struct Item {
    std::vector<Hold> holds;
    std::unique_ptr<Batch> batch;  // after the holds, so that it stops first
  };

  void retire(Item& item);

  Cache& cache_;
  Array& array_;
  Purpose purpose_;
  Item open_;
  std::deque<Item> started_;
  std::size_t started_bytes_ = 0;
  bool failed_ = false;
};

}  // namespace h5jet::cache
