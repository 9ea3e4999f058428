// The threads of one process, and the TBB arena that they share.
//
// TBB's own threads do not survive fork, so every slot of the arena is reserved and these threads join it. They are
// inside TBB only while they hold a ForkGuard. Each TBB task runs the most urgent job that is waiting.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "base/affinity.h"
#include "cache/fork_gate.h"
#include "cache/workers.h"

namespace h5jet::cache {

class Crew {
 public:
  explicit Crew(unsigned size) : slots_(size), size_(size) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  [[nodiscard]] bool inherited() const { return generation_ != fork_generation(); }

  // The caller holds a ForkGuard.
  void offer(Urgency urgency, std::shared_ptr<Job> job);

  // Threads beyond this number finish their jobs and take no more.
  void shrink(unsigned size) noexcept;

  // Runs a job for a thread that is waiting for another. False if none at least this urgent was there for it.
  bool help(Urgency urgency) noexcept;

 private:
  struct Arena;

  [[nodiscard]] bool needs_thread() const;  // requires mutex_
  void hire(const CpuSet& cpus);            // requires mutex_
  void start_arena() noexcept;
  // Runs the first job of the first of these lanes that has one. False if all are empty.
  bool run_from(std::initializer_list<Urgency> lanes) noexcept;
  bool run_next() noexcept { return run_from({Urgency::kNow, Urgency::kFetch, Urgency::kLater}); }
  void serve(unsigned index) noexcept;

  const unsigned slots_;
  std::atomic<unsigned> size_;
  const std::uint32_t generation_ = fork_generation();
  std::atomic<int> offers_{0};  // idle threads wait for this to change
  std::atomic<unsigned> idle_{0};
  std::atomic<Urgency> latest_urgency_{Urgency::kLater};
  std::atomic<bool> disbanded_{false};

  std::mutex mutex_;  // a leaf: nothing is locked under it
  std::array<std::deque<std::shared_ptr<Job>>, 3> lanes_;
  std::vector<std::thread> threads_;
  std::shared_ptr<Arena> arena_;  // the first thread sets this, if it can, before `started_`
  std::atomic<bool> started_{false};
};

}  // namespace h5jet::cache
