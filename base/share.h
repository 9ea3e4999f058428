// This process's part of the node. It starts as the settings say. The automatic values then shrink, and never grow
// back, as the process's pool grows or its memory rlimits fall.
#pragma once

#include <cstddef>

namespace h5jet {

struct Share {
  std::size_t budget = 0;
  unsigned threads = 1;
};

Share current_share();

// True if the share has just shrunk. Any call can afford it: it looks at the rlimits once in a tick of the coarse
// clock (1 to 10 ms), and counts the pool less often still.
bool review_share() noexcept;

// Makes the next review_share() look at the rlimits, even within the same tick.
void review_share_soon() noexcept;

}  // namespace h5jet
