// How far ahead of a stride to prefetch from slow storage: twice the most chunks that the program has used in a period
// of a few latencies.
//
// While the program waits for storage it uses one lookahead's worth in each latency, so the lookahead grows until the
// waiting stops. It never exceeds what the program has used, which bounds the waste when the stride ends.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace h5jet::engine {

class Lookahead {
 public:
  // The stride has moved on to `chunks` others. Gives the number to have in flight or waiting.
  std::size_t advance(std::size_t chunks, std::chrono::nanoseconds latency, std::chrono::steady_clock::time_point now) {
    constexpr int kLatencies = 4;
    if (used_ == 0 || now - period_start_ > kLatencies * latency) {
      period_start_ = now;
      used_in_period_ = 0;
    }
    used_ += chunks;
    used_in_period_ += chunks;
    most_in_period_ = std::max(most_in_period_, used_in_period_);
    return std::min(2 * most_in_period_, used_);
  }

 private:
  std::size_t used_ = 0;
  std::chrono::steady_clock::time_point period_start_;
  std::size_t used_in_period_ = 0;
  std::size_t most_in_period_ = 0;
};

}  // namespace h5jet::engine
