// Lazy initialisation without a lock, which a fork could leave held.
#pragma once

#include <atomic>
#include <memory>

namespace h5jet {

// Returns the value in `place`, and creates it on first use. Racing threads may each call `make`, which returns a
// unique_ptr. Only the winner's value is kept and passed to `adopted`. It is never destroyed.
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
