#include "engine/storage/storage_speed.h"

#include <algorithm>

#include "base/bytes.h"

namespace h5jet::engine {
namespace {

// The kernel reads ahead, so the reads right after a slow one may find their pages. Probes must get past those.
constexpr std::int64_t kSuspectBytes = 512 * kKiB;
constexpr std::size_t kLeastBytesPerProbe = 8 * kKiB;
constexpr std::uint32_t kQuickReadsUntilWarm = 128;
constexpr int kLatencySmoothing = 8;

}  // namespace

std::chrono::nanoseconds StorageSpeed::warm_time(std::size_t bytes) noexcept {
  return std::chrono::microseconds(60) + std::chrono::nanoseconds(bytes);
}

bool StorageSpeed::wants_probe(std::size_t bytes) noexcept {
  if (suspect_bytes_.load(std::memory_order_relaxed) <= 0 || is_slow()) return false;
  suspect_bytes_ -= static_cast<std::int64_t>(std::max(bytes, kLeastBytesPerProbe));
  return true;
}

void StorageSpeed::note_read(std::size_t bytes, std::chrono::nanoseconds time) noexcept {
  const bool quick = time <= warm_time(bytes);
  if (!is_slow()) {
    if (!quick) suspect_bytes_ = kSuspectBytes;
  } else if (!quick) {
    quick_reads_ = 0;
    latency_ = latency() + ((time - latency()) / kLatencySmoothing);
  } else if (++quick_reads_ >= kQuickReadsUntilWarm) {
    slow_ = false;
  }
}

void StorageSpeed::note_blocked_probe(std::chrono::nanoseconds time) noexcept {
  latency_ = idle_latency_ = time;
  quick_reads_ = 0;
  suspect_bytes_ = 0;
  slow_ = true;
}

}  // namespace h5jet::engine
