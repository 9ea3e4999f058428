#pragma once

#include <thread>

#include "connector/host/api.h"

namespace h5jet::host {

// The global lock of a thread-safe HDF5, if no other thread holds it. It never waits for one that does.
class ApiLock {
 public:
  explicit ApiLock(const Api& h5) noexcept : h5_(h5), held_(try_lock(1)) {}
  ApiLock(const ApiLock&) = delete;
  ApiLock& operator=(const ApiLock&) = delete;
  ~ApiLock() {
    // H5TSmutex_release drops every level of the recursive lock, also those that this thread held before.
    unsigned levels = 0;
    if (held_) h5_.unlock(&levels);
    while (levels > 1 && !try_lock(levels - 1)) std::this_thread::yield();
  }

  explicit operator bool() const { return held_; }

 private:
  [[nodiscard]] bool try_lock(unsigned levels) const noexcept {
    bool acquired = false;
    return h5_.try_lock != nullptr && h5_.try_lock(levels, &acquired) >= 0 && acquired;
  }

  const Api& h5_;
  bool held_;
};

}  // namespace h5jet::host
