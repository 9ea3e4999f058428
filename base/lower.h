#pragma once

#include <atomic>

namespace h5jet {

// Atomically sets `value` to the smaller of itself and `limit`. True if that changed it.
template <typename T>
bool lower_to(std::atomic<T>& value, T limit) noexcept {
  T present = value.load();
  while (present > limit && !value.compare_exchange_weak(present, limit)) {
  }
  return present > limit;
}

}  // namespace h5jet
