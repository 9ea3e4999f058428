// The load jobs of one call, and the finish stage. The calling thread adds steps in a plain loop while the workers run
// the earlier jobs.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/stats.h"
#include "engine/read/load_job.h"

namespace h5jet::engine {

// An entry that stays pinned until its job has run.
struct Hold {
  cache::Pin pin;
  bool then_drop = false;
};

class LoadQueue {
 public:
  explicit LoadQueue(Runtime& runtime) : runtime_(runtime) {}

  // Steps may be of any arrays, in any order. Gives Reason::budget or Reason::bad_chunk if the step was not added.
  std::optional<Reason> add(const Array& array, const Step& step, Hold hold = {});

  // Completes the oldest job, which frees its memory. False if there was none.
  bool finish_oldest();

  // Completes every job. False if a step of any has failed.
  bool finish_all();

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  struct Item {
    const Array* array = nullptr;
    std::vector<Hold> holds;
    std::unique_ptr<LoadJob> job;  // after the holds, so that it stops first
  };

  void start_open_job();
  [[nodiscard]] bool has_too_many() const;
  void finish(Item& item);

  Runtime& runtime_;
  Item open_;  // still taking steps
  std::deque<Item> started_;

  // Of the started jobs.
  std::size_t reserved_bytes_ = 0;
  std::size_t fetched_bytes_ = 0;
  std::size_t requests_ = 0;
  std::size_t holds_ = 0;

  bool failed_ = false;
};

}  // namespace h5jet::engine
