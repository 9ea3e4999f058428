// Each fallback from a served call to a native one costs a commit or a fresh decode. A program that alternates all the
// time is faster in HDF5's own cache, so its small calls are sent to HDF5, with exponential back-off.
#pragma once

#include <algorithm>
#include <cstdint>

namespace h5jet::dataset {

class FallbackBackoff {
 public:
  void note_served() { ++served_run_; }

  // A native call that made h5jet commit or invalidate chunks.
  void note_fallback() {
    if (served_run_ == 0) return;
    short_runs_ = served_run_ < kLongRun ? short_runs_ + 1 : 0;
    served_run_ = 0;
    if (short_runs_ >= kToleratedRuns)
      calls_to_skip_ = kFirstBackoff << std::min(short_runs_ - kToleratedRuns, kMostDoublings);
  }

  // Whether to send the next small call to HDF5.
  bool skips_call() {
    if (calls_to_skip_ == 0) return false;
    --calls_to_skip_;
    return true;
  }

 private:
  static constexpr std::uint64_t kLongRun = 32;
  static constexpr unsigned kToleratedRuns = 32;
  static constexpr unsigned kMostDoublings = 8;
  static constexpr std::uint64_t kFirstBackoff = 64;

  std::uint64_t served_run_ = 0;  // served calls since the last fallback
  unsigned short_runs_ = 0;       // such runs in a row that were short
  std::uint64_t calls_to_skip_ = 0;
};

}  // namespace h5jet::dataset
