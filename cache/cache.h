// The clean chunks of every file in the process, and the budget that all of h5jet's memory comes from.
//
// The cache decides only what stays in memory; engine/ fills it. Only calling threads reserve and insert, and any clean
// chunk makes way for a reservation. So whether one is granted depends on the program's calls, never on timing.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <unordered_map>

#include "base/mutex.h"
#include "cache/entry.h"

namespace h5jet::cache {

// The entries that have one `Key::array`.
struct ArrayEntries {
  IntrusiveList<Entry, &Entry::sibling_link_> entries;
  Probation::Record probation;
  std::optional<std::chrono::steady_clock::time_point> closed_at;
};

class Cache {
 public:
  explicit Cache(std::size_t budget);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  [[nodiscard]] std::size_t budget() const { return budget_.limit(); }
  [[nodiscard]] std::size_t reserved_bytes() const { return budget_.used(); }
  BufferPool& buffers() { return buffers_; }

  // Limits on parts of the budget. Memory of such a kind is reserved from its quota as well as from the budget.
  Quota& dirty_quota() { return dirty_quota_; }
  Quota& strided_prefetch_quota() { return strided_prefetch_quota_; }
  Quota& random_prefetch_quota() { return random_prefetch_quota_; }
  Quota& state_quota() { return state_quota_; }  // for the descriptions of datasets

  // Lowers the budget, and evicts what no longer fits. The budget never grows.
  void shrink(std::size_t budget) noexcept;

  // Adds to `reservation`, evicting as needed. False if what cannot be evicted leaves too little.
  bool reserve(Reservation& reservation, std::size_t bytes) noexcept;

  // Null if there is no such entry, or if it is pinned, which sets `busy`.
  Pin find(const Key& key, bool& busy) noexcept;
  Pin find(const Key& key) noexcept;

  struct Use {
    std::size_t used_bytes = 0;  // 0 for a chunk that is prefetched
    std::size_t pass_bytes = 0;  // using this many finishes the chunk
    float w0 = 0;
    bool proven = false;  // it is known to be used again, and so needs no probation
  };
  // A new entry, of no epoch. Null if it does not fit or the key is taken.
  Pin insert(const Key& key, std::size_t bytes, const Use& first);
  Pin insert(const Key& key, Content content, Reservation reservation, const Use& first);

  void use(Entry& entry, const Use& next) noexcept;
  void drop(Pin pin) noexcept;

  // Notes that a chunk is read whole without being kept. True if it was read before, and so is worth keeping now.
  bool note_pass(const Key& key) noexcept { return probation_.note_pass(key); }

  // The same for a chunk of which a part is read.
  bool note_visit(const Key& key) noexcept { return probation_.note_visit(key); }

  using Time = std::chrono::steady_clock::time_point;
  void note_opened(std::uint64_t array) noexcept;
  void note_closed(std::uint64_t array, Time now) noexcept;

  // Gives the chunks of arrays that were closed by `limit` back to the operating system. Any thread may call it.
  // Returns the earliest closing time of those that remain.
  std::optional<Time> release_closed(Time limit) noexcept;

  // For a process that is short of memory: gives back every chunk that is not pinned, and halves the budget.
  void relieve() noexcept;

  // Call in a forked child, before anything else. The cache then finds and keeps nothing, and must never be destroyed.
  // It writes to no page of its entries, since that would copy the page.
  void abandon() noexcept;

 private:
  struct Map;

  static bool is_unpinned(const Entry& entry) { return !entry.pinned_.load(); }

  bool evict_one() noexcept;
  bool drop_one_expired() noexcept;
  bool release_one(std::uint64_t array, Time limit) noexcept;

  // Pins an entry and takes it out of every order. False if another thread has just pinned it.
  bool try_take(Entry& entry) noexcept REQUIRES(mutex_);
  void unlink(Entry& entry) noexcept REQUIRES(mutex_);
  // Frees an entry that is pinned and unlinked, as an eviction. False if it is null.
  bool evict(Entry* entry) noexcept;
  void destroy(Entry* entry) noexcept;

  Quota budget_;
  Quota dirty_quota_;
  Quota strided_prefetch_quota_;
  Quota random_prefetch_quota_;
  Quota state_quota_;
  Probation probation_;  // under `mutex_`, apart from `note_pass` and `note_visit`
  Reservation history_reservation_;
  BufferPool buffers_;
  std::unique_ptr<Map> map_;
  bool abandoned_ = false;

  Mutex release_mutex_;  // held while `release_closed` frees an entry; locked before any other
  Mutex mutex_;          // nothing is locked or waited for under it
  const std::unique_ptr<Policy> policy_ PT_GUARDED_BY(mutex_);
  std::unordered_map<std::uint64_t, ArrayEntries> arrays_ GUARDED_BY(mutex_);
};

}  // namespace h5jet::cache
