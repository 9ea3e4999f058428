#include "engine/prefetch/random_access_detector.h"

#include <algorithm>
#include <utility>

namespace h5jet::engine {
namespace {

// The evidence: this part of the range has been reached, and chunks are being read more than once.
constexpr std::uint64_t kReachedDivisor = 8;
constexpr std::uint64_t kFewestReturns = 2;

constexpr unsigned kPrefetchesPerNewChunk = 2;

}  // namespace

unsigned RandomAccessDetector::observe(std::uint64_t position, bool is_new, std::uint64_t most_chunks) {
  const std::uint64_t previous = std::exchange(latest_, position);
  const bool jumped = std::max(position, previous) - std::min(position, previous) > 1;
  lowest_ = std::min(lowest_, position);
  highest_ = std::max(highest_, position);
  if (!jumped) return 0;
  ++(is_new ? new_chunks_ : returns_);
  const std::uint64_t range = highest_ - lowest_ + 1;
  const bool proven = returns_ >= kFewestReturns && new_chunks_ >= std::max(kFewestNewChunks, range / kReachedDivisor);
  return is_new && proven && range <= most_chunks ? kPrefetchesPerNewChunk : 0;
}

std::optional<std::uint64_t> RandomAccessDetector::next_prediction() {
  predicted_until_ = std::max(predicted_until_, lowest_);
  return predicted_until_ <= highest_ ? std::optional(predicted_until_++) : std::nullopt;
}

}  // namespace h5jet::engine
