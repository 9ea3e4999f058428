// A value that a process makes once, with no lock for a fork to leave held.
#pragma once

#include <atomic>
#include <memory>

namespace h5jet {

// A guarded static without the guard. Threads that come at once each `make` a unique_ptr; one value is kept, never to
// be destroyed, and is given to `adopted`.
template <typename T>
T& made_once(std::atomic<T*>& place, const auto& make, const auto& adopted) {
  T* value = place.load(std::memory_order_acquire);
  if (value != nullptr) return *value;
  auto fresh = make();
  if (!place.compare_exchange_strong(value, fresh.get())) return *value;
  T& kept = *fresh.release();
  adopted(kept);
  return kept;
}

}  // namespace h5jet
