// LIRS (Jiang and Zhang, 2002), weighted by bytes and by w0. docs/cache.md describes the order.
//
// A chunk is hot (LIR) or cold (HIR), and cold ones go first. Timestamps stand in for the LIRS stack: a chunk is on it
// if it was used after the hot chunk that has been idle longest. Each temperature has one queue for each Standing, so
// that looking ahead for a finished chunk compares the heads of queues and walks none.
#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include "cache/eviction_history.h"
#include "cache/policy.h"
#include "cache/resident_queue.h"

namespace h5jet::cache {
namespace {

using Filter = std::function<bool(const Resident&)>;

// A resident's queue is the sum of its temperature and its standing, or kAhead.
constexpr std::uint8_t kCold = 0;
constexpr std::uint8_t kHot = 3;
constexpr std::uint8_t kAhead = 6;  // read ahead, and not yet used

constexpr std::uint8_t kSpent = 0;  // finished, at w0 = 1
constexpr std::uint8_t kPlain = 1;
constexpr std::uint8_t kSwept = 2;  // likely to be finished soon, and so worth sparing

// A resident's marks.
constexpr std::uint8_t kProven = 1;     // referenced more than once
constexpr std::uint8_t kRevisited = 2;  // cold, and used again within one pass
constexpr std::uint8_t kDemoted = 4;    // lost its place among the hot, and not used since

// A clean chunk of which less than one part in this many has been used is being probed, not swept.
constexpr std::size_t kSweepParts = 1024;
// Each miss that says nothing for the cold chunks gives this part of its size back to the hot ones.
constexpr std::size_t kDriftParts = 32;

bool is_hot(const Resident& chunk) { return chunk.queue >= kHot && chunk.queue < kAhead; }
bool has(const Resident& chunk, std::uint8_t mark) { return (chunk.marks & mark) != 0; }

std::uint8_t standing_of(const Resident& chunk) {
  if (chunk.progress == 0) return chunk.w0 >= 1 ? kSpent : kPlain;
  return chunk.w0 > 0 && (chunk.dirty || chunk.progress >= chunk.pass_bytes / kSweepParts) ? kSwept : kPlain;
}

Resident* earlier(Resident* first, Resident* second, std::uint64_t Resident::* clock) {
  return first == nullptr || (second != nullptr && second->*clock < first->*clock) ? second : first;
}

class LirsPolicy final : public Policy {
 public:
  explicit LirsPolicy(std::size_t capacity)
      : capacity_(capacity), largest_quota_(capacity - (capacity / 100)), hot_quota_(largest_quota_) {}

  void admit(Resident& chunk, std::size_t used_bytes) override {
    history_.grow_for(residents_ + 1);
    ++residents_;
    resident_bytes_ += chunk.bytes;
    admitted_bytes_ += chunk.bytes;
    chunk.marks = 0;
    chunk.progress = 0;
    if (used_bytes == 0) {
      push(chunk, kAhead);
    } else {
      use_first(chunk, used_bytes);
    }
  }

  void use(Resident& chunk, std::size_t used_bytes) noexcept override {
    if (&chunk == latest_ && chunk.progress != 0 && chunk.progress + used_bytes < chunk.pass_bytes &&
        standing_is_settled(chunk)) {
      chunk.progress += used_bytes;
    } else if (used_bytes != 0) {
      requeue(chunk, used_bytes);
    }
  }

  Resident* victim(const Filter& can_go) noexcept override {
    // A chunk that was revisited and still did not finish is popular rather than swept.
    while ((victim_ = next_in_order(can_go)) != nullptr && has(*victim_, kRevisited) && on_stack(victim_->last_use)) {
      queues_[victim_->queue].erase(*victim_);
      victim_->marks = kProven;
      victim_->last_use = ++now_;
      place(*victim_, kHot);
    }
    return victim_;
  }

  void remove(Resident& chunk) noexcept override {
    queues_[chunk.queue].erase(chunk);
    if (&chunk == victim_ && chunk.queue != kAhead) {
      history_.remember(chunk.identity, {.last_use = chunk.last_use, .demoted = has(chunk, kDemoted)}, now_);
      // There is less room than the quota assumed. Were the next chunk to take this one's place, order would be LRU.
      if (is_hot(chunk)) hot_quota_ = hot_bytes();
    }
    if (&chunk == victim_) victim_ = nullptr;
    if (&chunk == latest_) latest_ = nullptr;
    resident_bytes_ -= chunk.bytes;
    history_.shrink_for(--residents_, now_);
  }

 private:
  static bool standing_is_settled(const Resident& chunk) {
    return chunk.queue == kHot + kSwept || chunk.queue == kCold + kSwept || standing_of(chunk) == kPlain;
  }

  [[gnu::noinline]] void requeue(Resident& chunk, std::size_t used_bytes) noexcept {
    queues_[chunk.queue].erase(chunk);
    if (chunk.queue == kAhead) {
      use_first(chunk, used_bytes);
      return;
    }
    bool hot = is_hot(chunk);
    if (&chunk != latest_) {
      if (has(chunk, kDemoted)) raise_quota(chunk.bytes);
      if (chunk.progress == 0 || has(chunk, kDemoted)) {
        hot = hot || fits_quota(chunk) || on_stack(chunk.last_use);
        chunk.marks = kProven;
      } else if (!hot && on_stack(chunk.last_use)) {
        chunk.marks |= kRevisited;
      }
    }
    record_use(chunk, used_bytes, hot);
  }

  void use_first(Resident& chunk, std::size_t used_bytes) noexcept {
    const auto memory = history_.recall(chunk.identity, now_);
    const bool reused = memory && on_stack(memory->last_use);
    if (memory && memory->demoted) {
      raise_quota(chunk.bytes);
    } else if (reused) {
      hot_quota_ -= std::min(hot_quota_, chunk.bytes);
    } else {
      raise_quota(chunk.bytes / kDriftParts);
    }
    chunk.marks = memory ? kProven : 0;
    record_use(chunk, used_bytes, reused || fits_quota(chunk));
  }

  void record_use(Resident& chunk, std::size_t used_bytes, bool hot) noexcept {
    chunk.progress += used_bytes;
    if (chunk.progress >= chunk.pass_bytes) {
      chunk.progress = 0;
      chunk.marks &= ~kRevisited;
    }
    chunk.last_use = ++now_;
    latest_ = &chunk;
    place(chunk, hot ? kHot : kCold);
  }

  void place(Resident& chunk, std::uint8_t temperature) noexcept {
    push(chunk, temperature + standing_of(chunk));
    while (hot_bytes() > hot_quota_) {
      Resident& idle = *idlest_hot();
      queues_[idle.queue].erase(idle);
      idle.marks |= kDemoted;
      push(idle, kCold + standing_of(idle));
    }
  }

  void push(Resident& chunk, int queue) noexcept {
    chunk.queue = static_cast<std::uint8_t>(queue);
    chunk.queued_at = admitted_bytes_;
    queues_[chunk.queue].push(chunk);
  }

  Resident* next_in_order(const Filter& can_go) const noexcept {
    const auto head = [&](int queue) { return queues_[queue].oldest(can_go); };
    if (Resident* spent = head(kCold + kSpent)) return spent;
    if (Resident* spent = head(kHot + kSpent)) return spent;
    Resident* ahead = head(kAhead);
    if (ahead != nullptr && admitted_bytes_ - ahead->queued_at > capacity_) return ahead;  // a wrong guess

    Resident* cold_plain = head(kCold + kPlain);
    Resident* next = earlier(cold_plain, head(kCold + kSwept), &Resident::queued_at);
    if (next == nullptr) next = earlier(head(kHot + kPlain), head(kHot + kSwept), &Resident::last_use);
    if (next == nullptr) return ahead;
    if (!is_spared(*next)) return next;
    if (cold_plain != nullptr) return cold_plain;
    // A chunk of proven worth makes way only for one whose eviction would cost a write.
    Resident* hot_plain = head(kHot + kPlain);
    return hot_plain != nullptr && (next->dirty || !has(*hot_plain, kProven)) ? hot_plain : next;
  }

  // Swept chunks may hold a share w0 of the cache, each while it turns over w0 / (1 - w0) times.
  [[nodiscard]] bool is_spared(const Resident& chunk) const noexcept {
    if (chunk.queue != kCold + kSwept && chunk.queue != kHot + kSwept) return false;
    const double w0 = chunk.w0;
    const auto total = static_cast<double>(resident_bytes_);
    return static_cast<double>(queues_[chunk.queue].bytes()) <= w0 * total &&
           static_cast<double>(admitted_bytes_ - chunk.queued_at) * (1 - w0) <= w0 * total;
  }

  [[nodiscard]] Resident* idlest_hot() const noexcept {
    Resident* idlest = nullptr;
    for (const int standing : {kSpent, kPlain, kSwept}) {
      idlest = earlier(idlest, queues_[kHot + standing].oldest(), &Resident::last_use);
    }
    return idlest;
  }

  [[nodiscard]] bool on_stack(std::uint64_t last_use) const noexcept {
    const Resident* idlest = idlest_hot();
    return idlest != nullptr && last_use > idlest->last_use;
  }

  [[nodiscard]] std::size_t hot_bytes() const noexcept {
    return queues_[kHot + kSpent].bytes() + queues_[kHot + kPlain].bytes() + queues_[kHot + kSwept].bytes();
  }
  [[nodiscard]] bool fits_quota(const Resident& chunk) const noexcept {
    return hot_bytes() + chunk.bytes <= hot_quota_;
  }
  void raise_quota(std::size_t bytes) noexcept { hot_quota_ = std::min(hot_quota_ + bytes, largest_quota_); }

  const std::size_t capacity_;
  const std::size_t largest_quota_;
  std::size_t hot_quota_;
  std::array<ResidentQueue, kAhead + 1> queues_;
  EvictionHistory history_;
  std::size_t residents_ = 0;
  std::size_t resident_bytes_ = 0;
  std::uint64_t now_ = 0;
  std::uint64_t admitted_bytes_ = 0;
  Resident* latest_ = nullptr;  // its further uses are the same reference
  Resident* victim_ = nullptr;
};

}  // namespace

std::unique_ptr<Policy> make_lirs_policy(std::size_t capacity) { return std::make_unique<LirsPolicy>(capacity); }

}  // namespace h5jet::cache
