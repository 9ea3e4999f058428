// LIRS (Jiang and Zhang, 2002), weighted by bytes and by w0. docs/cache.md describes the order.
#include <cstdint>

#include "cache/eviction_history.h"
#include "cache/lirs_queues.h"
#include "cache/lirs_tuning.h"
#include "cache/policy.h"

namespace h5jet::cache {
namespace lirs {
namespace {

using Filter = std::function<bool(const Resident&)>;

// A resident's marks.
constexpr std::uint8_t kProven = 1;     // referenced more than once
constexpr std::uint8_t kRevisited = 2;  // used again within one pass, while cold
constexpr std::uint8_t kDemoted = 4;    // lost its place among the hot, and not used since

bool has(const Resident& chunk, std::uint8_t mark) { return (chunk.marks & mark) != 0; }

class LirsPolicy final : public Policy {
 public:
  explicit LirsPolicy(std::size_t capacity) : capacity_(capacity), quota_(capacity), sweeps_(capacity) {}

  void admit(Resident& chunk, std::size_t used_bytes) override {
    history_.grow_for(residents_ + 1);
    ++residents_;
    resident_bytes_ += chunk.bytes;
    admitted_bytes_ += chunk.bytes;
    chunk.marks = 0;
    chunk.progress = 0;
    if (used_bytes == 0) {
      queues_.push(chunk, kAhead, admitted_bytes_);
    } else {
      use_first(chunk, used_bytes);
    }
  }

  void use(Resident& chunk, std::size_t used_bytes) noexcept override {
    if (&chunk == latest_ && chunk.progress != 0 && chunk.progress + used_bytes < chunk.pass_bytes &&
        (is_swept(chunk) || standing_of(chunk) == kPlain)) {
      chunk.progress += used_bytes;
    } else if (used_bytes != 0) {
      requeue(chunk, used_bytes);
    }
  }

  Resident* victim(const Filter& can_go) noexcept override {
    // A chunk that was revisited and still did not finish is popular, and gets its second reference now.
    victim_ = next_in_order(can_go);
    while (victim_ != nullptr && has(*victim_, kRevisited) && queues_.on_stack(victim_->last_use)) {
      queues_.erase(*victim_);
      victim_->marks = kProven;
      place(*victim_, kHot);
      victim_ = next_in_order(can_go);
    }
    return victim_;
  }

  void remove(Resident& chunk) noexcept override {
    queues_.erase(chunk);
    if (&chunk == victim_ && chunk.queue != kAhead) {
      history_.remember(chunk.identity, {chunk.last_use, chunk.progress, has(chunk, kDemoted)}, now_);
      if (is_hot(chunk)) quota_.evicted_hot(queues_.hot_bytes());
      if (is_swept(chunk)) sweeps_.evicted(chunk.bytes);
    }
    if (&chunk == victim_) victim_ = nullptr;
    if (&chunk == latest_) latest_ = nullptr;
    resident_bytes_ -= chunk.bytes;
    history_.shrink_for(--residents_, now_);
  }

 private:
  [[gnu::noinline]] void requeue(Resident& chunk, std::size_t used_bytes) noexcept {
    queues_.erase(chunk);
    if (chunk.queue == kAhead) {
      use_first(chunk, used_bytes);
      return;
    }
    bool hot = is_hot(chunk);
    if (&chunk != latest_) {
      if (chunk.queue == kCold + kSwept && !has(chunk, kRevisited)) sweeps_.continued(chunk.bytes);
      if (has(chunk, kDemoted)) quota_.reused_demoted(chunk.bytes);
      if (chunk.progress == 0 || has(chunk, kDemoted)) {
        hot = hot || fits_quota(chunk) || queues_.on_stack(chunk.last_use);
        chunk.marks = kProven;
      } else if (!hot && queues_.on_stack(chunk.last_use)) {
        chunk.marks |= kRevisited;
      }
    }
    record_use(chunk, used_bytes, hot);
  }

  void use_first(Resident& chunk, std::size_t used_bytes) noexcept {
    const auto memory = history_.recall(chunk.identity, now_);
    const bool recent = memory && queues_.on_stack(memory->last_use);
    if (memory && memory->demoted) {
      quota_.reused_demoted(chunk.bytes);
    } else if (recent) {
      quota_.missed_recent(chunk.bytes);
    } else {
      quota_.missed_other(chunk.bytes);
    }

    if (recent) chunk.progress = memory->progress;
    const bool same_pass = standing_of(chunk) == kSwept;
    if (same_pass) sweeps_.continued_after_eviction(chunk.bytes);
    if (memory) chunk.marks = same_pass ? kRevisited : kProven;
    record_use(chunk, used_bytes, (recent && !same_pass) || fits_quota(chunk));
  }

  void record_use(Resident& chunk, std::size_t used_bytes, bool hot) noexcept {
    chunk.progress += used_bytes;
    if (chunk.progress >= chunk.pass_bytes) {
      chunk.progress = 0;
      chunk.marks &= ~kRevisited;
    }
    latest_ = &chunk;
    place(chunk, hot ? kHot : kCold);
  }

  void place(Resident& chunk, int temperature) noexcept {
    if (chunk.bytes > quota_.bytes()) temperature = kCold;  // it would demote all others, and then itself
    chunk.last_use = ++now_;
    queues_.push(chunk, temperature + standing_of(chunk), admitted_bytes_);
    while (queues_.hot_bytes() > quota_.bytes()) {
      Resident& idle = *queues_.idlest_hot();
      queues_.erase(idle);
      idle.marks |= kDemoted;
      queues_.push(idle, kCold + standing_of(idle), admitted_bytes_);
    }
  }

  [[nodiscard]] bool fits_quota(const Resident& chunk) const noexcept {
    return queues_.hot_bytes() + chunk.bytes <= quota_.bytes();
  }

  [[nodiscard]] Resident* next_in_order(const Filter& can_go) const noexcept {
    const auto head = [&](int queue) { return queues_[queue].oldest(can_go); };
    Resident* ahead = head(kAhead);
    if (ahead != nullptr && admitted_bytes_ - ahead->queued_at > capacity_) return ahead;  // prefetched in vain
    if (Resident* spent = head(kCold + kSpent)) return spent;
    if (Resident* spent = head(kHot + kSpent)) return spent;

    Resident* cold_plain = head(kCold + kPlain);
    Resident* next = earlier(cold_plain, head(kCold + kSwept), &Resident::queued_at);
    if (next == nullptr) next = earlier(next_hot_plain(can_go), head(kHot + kSwept), &Resident::last_use);
    if (next == nullptr) return ahead;
    if (!is_spared(*next)) return next;
    if (cold_plain != nullptr) return cold_plain;
    // A chunk of proven worth makes way only for one whose eviction would cost a write.
    Resident* hot_plain = next_hot_plain(can_go);
    return hot_plain != nullptr && (next->dirty || !has(*hot_plain, kProven)) ? hot_plain : next;
  }

  // A newcomer that is hot only because there seemed to be room goes before a chunk of proven worth.
  [[nodiscard]] Resident* next_hot_plain(const Filter& can_go) const noexcept {
    Resident* oldest = queues_[kHot + kPlain].oldest(can_go);
    if (oldest == nullptr || !has(*oldest, kProven)) return oldest;
    Resident* newest = queues_[kHot + kPlain].newest();
    return newest->progress == 0 && !has(*newest, kProven) && can_go(*newest) ? newest : oldest;
  }

  // Swept chunks may hold a share w0 of the cache, each while the cache turns over 1 / (1 - w0) times.
  [[nodiscard]] bool is_spared(const Resident& chunk) const noexcept {
    if (!is_swept(chunk) || !(chunk.dirty || sweeps_.sparing_pays())) return false;
    const double w0 = chunk.w0;
    const auto total = static_cast<double>(resident_bytes_);
    return static_cast<double>(queues_[chunk.queue].bytes()) <= w0 * total &&
           static_cast<double>(admitted_bytes_ - chunk.queued_at) * (1 - w0) <= total;
  }

  std::size_t capacity_;
  HotQuota quota_;
  SweepRecord sweeps_;
  Queues queues_;
  EvictionHistory history_;
  std::size_t residents_ = 0;
  std::size_t resident_bytes_ = 0;
  std::uint64_t now_ = 0;
  std::uint64_t admitted_bytes_ = 0;
  Resident* latest_ = nullptr;  // its further uses are the same reference
  Resident* victim_ = nullptr;
};

}  // namespace
}  // namespace lirs

std::unique_ptr<Policy> make_lirs_policy(std::size_t capacity) { return std::make_unique<lirs::LirsPolicy>(capacity); }

}  // namespace h5jet::cache
