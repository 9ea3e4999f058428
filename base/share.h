// This process's part of the node. It starts as the settings say, and shrinks as the process's pool grows.
#pragma once

#include <cstddef>

namespace h5jet {

struct Share {
  std::size_t budget = 0;
  unsigned threads = 1;
};

Share current_share();

// True if the share has just shrunk. It counts the pool only now and then, so that any call can afford it.
bool review_share() noexcept;

}  // namespace h5jet
