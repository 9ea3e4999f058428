// The memory budget, threads and I/O depth of this process. They start at the settings' values. Those left at `auto`
// shrink, and never grow back, when the process pool grows or a memory rlimit falls.
#pragma once

#include <algorithm>
#include <cstddef>

namespace h5jet {

struct Share {
  std::size_t budget = 0;
  unsigned threads = 1;
  unsigned io_depth = 1;
};

// For one of several processes. Each keeps a few requests, or it would gain nothing from prefetching.
inline unsigned share_of_io_depth(unsigned whole, unsigned processes) {
  return std::max(whole / processes, std::min(whole, 4U));
}

Share current_share();

// Updates the share, and returns true if it shrank. Cheap enough for every read: it checks the rlimits at most once per
// tick of CLOCK_MONOTONIC_COARSE (1 to 10 ms), and counts the process pool less often.
bool review_share() noexcept;

// Makes the next review_share() look at the rlimits, even within the same tick.
void review_share_soon() noexcept;

}  // namespace h5jet
