// A byte source on a file in memory, whose requests can be delayed, failed or held.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "base/fork_gate.h"
#include "engine/storage/byte_source.h"

namespace h5jet::engine::fake {

class Source final : public ByteSource {
 public:
  static constexpr int kNone = -1;

  explicit Source(Kind kind) : present_kind(kind) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() override { close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] Kind kind() const noexcept override { return present_kind; }
  [[nodiscard]] std::chrono::nanoseconds latency() const noexcept override { return delay; }

  bool read(std::uint64_t offset, Bytes buffer) noexcept override {
    const ForkGuard::Pause pause;
    const int number = requests++;
    bytes += buffer.size();
    if (number == turns_slow_at) present_kind = Kind::kSlow;
    const unsigned now = ++in_flight;
    for (unsigned most = most_in_flight; most < now;) most_in_flight.compare_exchange_weak(most, now);
    std::this_thread::sleep_for(delay);
    while (number == hangs_at) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    --in_flight;
    return number != fails_at &&
           std::cmp_equal(pread(descriptor_, buffer.data(), buffer.size(), offset), buffer.size());
  }

  std::atomic<Kind> present_kind;
  std::chrono::milliseconds delay{0};

  // Requests are numbered from 0.
  std::atomic<int> fails_at{kNone};
  std::atomic<int> hangs_at{kNone};  // until this changes
  int turns_slow_at = kNone;

  std::atomic<int> requests{0};
  std::atomic<std::size_t> bytes{0};

  // Of all sources.
  static inline std::atomic<unsigned> in_flight{0};
  static inline std::atomic<unsigned> most_in_flight{0};

 private:
  const int descriptor_ = memfd_create("chunks", 0);
};

}  // namespace h5jet::engine::fake
