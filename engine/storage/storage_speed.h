// Tells from the time that reads take whether a file's bytes are in memory, or have to come from a disk or a network.
//
// A read can also be slow because its thread lost the processor. So a slow read only raises suspicion, and a probe that
// is seen to block confirms it. Safe from any thread.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace h5jet::engine {

class StorageSpeed {
 public:
  [[nodiscard]] bool is_slow() const noexcept { return slow_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::chrono::nanoseconds latency() const noexcept { return latency_.load(std::memory_order_relaxed); }
  // Of a probe, which does not queue behind h5jet's other requests.
  [[nodiscard]] std::chrono::nanoseconds idle_latency() const noexcept { return idle_latency_; }

  // Whether a read of this size should be preceded by a probe.
  bool wants_probe(std::size_t bytes) noexcept;
  void note_read(std::size_t bytes, std::chrono::nanoseconds time) noexcept;
  void note_blocked_probe(std::chrono::nanoseconds time) noexcept;

  // Whether a request has outlasted the wait at a close.
  [[nodiscard]] bool has_hung() const noexcept { return has_hung_; }
  void note_hang() noexcept { has_hung_ = true; }

  // The longest that a read from the kernel's page cache should take.
  static std::chrono::nanoseconds warm_time(std::size_t bytes) noexcept;

 private:
  std::atomic<bool> slow_{false};
  std::atomic<bool> has_hung_{false};
  std::atomic<std::chrono::nanoseconds> latency_{};
  std::atomic<std::chrono::nanoseconds> idle_latency_{};
  std::atomic<std::int64_t> suspect_bytes_{0};  // still to be read with probes
  std::atomic<std::uint32_t> quick_reads_{0};   // in a row
};

}  // namespace h5jet::engine
