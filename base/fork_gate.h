// Keeps fork from copying h5jet's state while another thread is changing it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

namespace h5jet {

// While any thread holds one, fork waits. Every lock, every task and every call into TBB is inside one, so a child
// finds them all free. Guards nest. Never hold one across a call into HDF5.
class ForkGuard {
 public:
  // A guard for a thread that has yet to start. Starting allocates, and not every allocator's locks survive a fork.
  // Make it while holding a guard, and hand it to the new thread's first.
  class Ticket {
   public:
    Ticket() noexcept;
    Ticket(Ticket&& other) noexcept : valid_(std::exchange(other.valid_, false)) {}
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket();

   private:
    bool valid_ = true;
  };

  ForkGuard() noexcept;
  explicit ForkGuard(Ticket ticket) noexcept;
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

  // Lets fork go ahead although this thread holds guards, for a wait that may never end. It must hold no lock, and the
  // child must not need what it is in the middle of.
  class Pause {
   public:
    Pause() noexcept;
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    unsigned depth_;
  };
};

// Runs `action` while no other thread holds a guard.
void run_alone(const std::function<void()>& action);

// Grows by one in each child.
std::uint32_t fork_generation() noexcept;

// In a child: when it was forked, on the clock of files' times.
std::chrono::nanoseconds last_fork_time() noexcept;

}  // namespace h5jet
