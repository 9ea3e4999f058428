// Where the LIRS policy keeps its residents.
//
// A chunk is hot (LIR) or cold (HIR). Each temperature has one queue for each standing, so that looking ahead for a
// finished chunk compares the heads of queues and walks none. Hot queues are in order of last use.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "cache/policy.h"
#include "cache/resident_queue.h"

namespace h5jet::cache::lirs {

// A resident's queue is the sum of its temperature and its standing, or kAhead.
inline constexpr int kCold = 0;
inline constexpr int kHot = 3;
inline constexpr int kAhead = 6;  // prefetched, and not yet used

inline constexpr int kSpent = 0;  // finished, at w0 = 1
inline constexpr int kPlain = 1;
inline constexpr int kSwept = 2;  // on its way to being finished

// A clean chunk of which less than one part in this many has been used is being probed, not swept.
inline constexpr std::size_t kSweepParts = 1024;

inline bool is_hot(const Resident& chunk) { return chunk.queue >= kHot && chunk.queue < kAhead; }
inline bool is_swept(const Resident& chunk) { return chunk.queue == kCold + kSwept || chunk.queue == kHot + kSwept; }

// The standing that the chunk's progress earns it now.
inline int standing_of(const Resident& chunk) {
  if (chunk.progress == 0) return chunk.w0 >= 1 ? kSpent : kPlain;
  return chunk.w0 > 0 && (chunk.dirty || chunk.progress >= chunk.pass_bytes / kSweepParts) ? kSwept : kPlain;
}

// Either may be null.
inline Resident* earlier(Resident* first, Resident* second, std::uint64_t Resident::* clock) {
  return first == nullptr || (second != nullptr && second->*clock < first->*clock) ? second : first;
}

class Queues {
 public:
  const ResidentQueue& operator[](int queue) const noexcept { return queues_[queue]; }

  void push(Resident& chunk, int queue, std::uint64_t admitted_bytes) noexcept {
    chunk.queue = static_cast<std::uint8_t>(queue);
    chunk.queued_at = admitted_bytes;
    queues_[queue].push(chunk);
  }

  void erase(Resident& chunk) noexcept { queues_[chunk.queue].erase(chunk); }

  [[nodiscard]] std::size_t hot_bytes() const noexcept {
    return queues_[kHot + kSpent].bytes() + queues_[kHot + kPlain].bytes() + queues_[kHot + kSwept].bytes();
  }

  [[nodiscard]] Resident* idlest_hot() const noexcept {
    Resident* idlest = nullptr;
    for (const int standing : {kSpent, kPlain, kSwept}) {
      idlest = earlier(idlest, queues_[kHot + standing].oldest(), &Resident::last_use);
    }
    return idlest;
  }

  // Timestamps stand in for the LIRS stack, whose bottom is the hot chunk that has been idle longest.
  [[nodiscard]] bool on_stack(std::uint64_t last_use) const noexcept {
    const Resident* idlest = idlest_hot();
    return idlest != nullptr && last_use > idlest->last_use;
  }

 private:
  std::array<ResidentQueue, kAhead + 1> queues_;
};

}  // namespace h5jet::cache::lirs
