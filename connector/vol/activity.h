// Which threads use an HDF5 library and what they are in the middle of, as far as h5jet's callbacks show it.
#pragma once

#include <pthread.h>

#include <atomic>

namespace h5jet::vol {

// HDF5 runs one call at a time, so only the thread that forks reads this while another may be changing it.
class Activity {
 public:
  class Depth {
   public:
    explicit Depth(std::atomic<unsigned>& depth) noexcept : depth_(depth) { add(1); }
    Depth(const Depth&) = delete;
    Depth& operator=(const Depth&) = delete;
    ~Depth() { add(-1); }

   private:
    void add(int step) noexcept {
      depth_.store(depth_.load(std::memory_order_relaxed) + step, std::memory_order_relaxed);
    }

    std::atomic<unsigned>& depth_;
  };

  // For the scope of any callback.
  [[nodiscard]] Depth enter_callback() noexcept {
    const pthread_t previous = thread_.load(std::memory_order_relaxed);
    if (previous != pthread_self()) {
      if (previous != pthread_t{}) several_threads_ = true;
      thread_ = pthread_self();
    }
    return Depth(callbacks_);
  }

  // For the scope of work on chunks, h5jet's or HDF5's, which a driver or a filter can interrupt but nothing may
  // repeat.
  [[nodiscard]] Depth enter_transfer() noexcept { return Depth(transfers_); }

  [[nodiscard]] bool in_callback() const { return callbacks_ > 0; }
  [[nodiscard]] bool in_transfer() const { return transfers_ > 0; }
  [[nodiscard]] bool last_used_by_this_thread() const { return thread_ == pthread_self(); }
  [[nodiscard]] bool only_used_by_this_thread() const { return !several_threads_ && last_used_by_this_thread(); }

 private:
  std::atomic<unsigned> callbacks_{0};
  std::atomic<unsigned> transfers_{0};
  std::atomic<pthread_t> thread_{};
  std::atomic<bool> several_threads_{false};
};

}  // namespace h5jet::vol
