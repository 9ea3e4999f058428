#pragma once

#include <atomic>

namespace h5jet {

// Of threads that lower a value at once, the lowest wins whichever comes last. False if it was as low already.
template <typename T>
bool lower_to(std::atomic<T>& value, T limit) noexcept {
  T present = value.load();
  while (present > limit && !value.compare_exchange_weak(present, limit)) {
  }
  return present > limit;
}

}  // namespace h5jet
