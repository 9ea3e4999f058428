#include "connector/dataset/disabling.h"

#include <atomic>

namespace h5jet::dataset {
namespace {

std::atomic<unsigned> disabled_depth = 0;

}  // namespace

void begin_disabled() noexcept { ++disabled_depth; }

void end_disabled() noexcept {
  unsigned depth = disabled_depth.load();
  while (depth > 0 && !disabled_depth.compare_exchange_weak(depth, depth - 1)) {
  }
}

bool is_disabled() noexcept { return disabled_depth.load(std::memory_order_relaxed) > 0; }

}  // namespace h5jet::dataset
