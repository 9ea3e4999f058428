// One clean chunk in the cache.
#pragma once

#include <atomic>
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "cache/content.h"
#include "cache/key.h"
#include "cache/policy.h"
#include "cache/probation.h"
#include "cache/quota.h"

namespace h5jet::cache {

// An entry can be trusted only while it has its array's epoch. A new epoch thus invalidates all of an array's entries
// at once, and each is then revalidated against its stored bytes at its next use.
using Epoch = std::uint64_t;

// A number never given before, and never 0.
Epoch new_epoch() noexcept;

// A background job that is filling some entries.
class PendingLoad {
 public:
  virtual ~PendingLoad() = default;
  virtual void finish() noexcept = 0;
  // Whether finishing could wait for storage.
  [[nodiscard]] virtual bool is_slow() const noexcept = 0;
  // Afterwards the job touches no entry. A request that it has begun may go on.
  virtual void cancel() noexcept = 0;
};

struct ArrayEntries;

// Whoever has pinned an entry has it alone, apart from its pending load. Any thread may read its base classes, under
// the cache's lock.
class Entry : private Resident, private Probationer {
 public:
  Entry(const Key& key, Content content, Reservation reservation)
      : Resident{.identity = key.hash(), .bytes = reservation.bytes()},
        Probationer(*this, key, reservation.bytes()),
        key_(key),
        reservation_(std::move(reservation)),
        content_(std::move(content)) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    // If the job were cancelled, chance would decide which of its other entries are loaded.
    if (pending_) pending_.use_count() > 1 && !pending_->is_slow() ? pending_->finish() : pending_->cancel();
  }

  // Empty for a chunk that the file has not allocated.
  [[nodiscard]] Bytes data() const { return content_.bytes(); }

  [[nodiscard]] bool is_current(Epoch epoch) const { return !pending_ && epoch_ == epoch; }
  [[nodiscard]] bool has_clear_mask(Epoch epoch) const { return is_current(epoch) && content_.has_clear_mask(); }

  // For content that is known to be what the file has.
  void mark_current(Epoch epoch) noexcept { epoch_ = epoch; }

  // As Content::load. The entry is then current if that succeeded, and of no epoch otherwise.
  template <typename Decode>
  bool load(Epoch epoch, const std::optional<codec::Digest>& digest, bool clear_mask, const Decode& decode) {
    const bool loaded = content_.load(digest, clear_mask, decode);
    epoch_ = loaded ? epoch : 0;
    return loaded;
  }

  // For a write. The entry must be dropped next.
  Content take_content() noexcept {
    assert(!pending_);
    epoch_ = 0;
    return std::move(content_);
  }

  // A prefetched entry holds its share of a prefetch quota until its first use.
  [[nodiscard]] bool is_prefetched() const { return prefetch_share_.bytes() > 0; }
  void begin_prefetch(Reservation share) noexcept { prefetch_share_ = std::move(share); }
  // That share if this is its first use after a prefetch, and otherwise 0.
  std::size_t end_prefetch() noexcept { return std::exchange(prefetch_share_, {}).bytes(); }

  [[nodiscard]] bool is_loading() const { return pending_ != nullptr; }
  void set_pending_load(std::shared_ptr<PendingLoad> job) noexcept { pending_ = std::move(job); }
  void finish_loading() noexcept {
    if (pending_) std::exchange(pending_, nullptr)->finish();
  }

 private:
  friend class Cache;
  friend struct ArrayEntries;
  friend struct Unpin;

  // The cache's preemption order holds nothing but entries, and only dirty chunks are marked dirty.
  static Entry& of(const Resident& resident) {
    if (resident.dirty) std::abort();
    return const_cast<Entry&>(static_cast<const Entry&>(resident));
  }

  const Key key_;
  Epoch epoch_ = 0;
  Reservation reservation_;
  Content content_;
  Reservation prefetch_share_;
  std::shared_ptr<PendingLoad> pending_;
  std::atomic<bool> pinned_{true};
  ArrayEntries* siblings_ = nullptr;
  Link<Entry> sibling_link_;
};

struct Unpin {
  void operator()(Entry* entry) const noexcept {
    [[maybe_unused]] const bool was_pinned = entry->pinned_.load(std::memory_order_relaxed);
    assert(was_pinned);
    entry->pinned_.store(false, std::memory_order_release);
  }
};

// Sole use of an entry, which cannot be evicted meanwhile.
using Pin = std::unique_ptr<Entry, Unpin>;

}  // namespace h5jet::cache
