// The clean chunks of every file in the process, and the budget that all of h5jet's memory comes from.
//
// Only calling threads reserve and insert, and they wait for a job rather than ask whether it has ended. Any clean
// chunk makes way for a reservation. So whether one is granted depends on the program's calls alone, never on timing.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "cache/buffer.h"
#include "cache/policy.h"
#include "cache/probation.h"
#include "cache/quota.h"
#include "cache/workers.h"
#include "codec/pipeline.h"

namespace h5jet::cache {

// A number never given before. An entry is current while it has its array's epoch.
std::uint64_t new_epoch() noexcept;

// The job that is filling some entries, with the memory that it uses.
struct Loading {
  virtual ~Loading() = default;
  virtual void finish() noexcept = 0;
  // Afterwards the job touches no entry. It may still be reading the file, until it is destroyed.
  virtual void cancel() noexcept = 0;
};

struct ArrayEntries;

// Whoever pinned an entry has it alone, but for the job in `loading`.
// Its bases are private, because any thread reads those, pinned or not, under the cache's lock.
struct Entry : private Resident, private Probationer {
  friend class Cache;

  ~Entry() {
    // Cancelled, the job would leave its other entries loaded or not by chance.
    if (loading) loading.use_count() > 1 ? loading->finish() : loading->cancel();
  }

  Key key;
  std::uint64_t epoch = 0;
  std::optional<codec::Digest> digest;  // of the stored bytes that `data` was decoded from
  bool unmasked = false;                // those are known to skip no filter
  Reservation reservation;
  Buffer data;  // of no bytes for a chunk that is not allocated

  Reservation unused_read_ahead;  // of some bytes from a prefetch until the first use
  std::shared_ptr<Loading> loading;
  std::atomic<bool> pinned{true};

  ArrayEntries* siblings = nullptr;
  Link<Entry> sibling_link;
};

// The entries that have one `Key::array`.
struct ArrayEntries {
  IntrusiveList<Entry, &Entry::sibling_link> entries;
  Probation::Record probation;
  std::optional<std::chrono::steady_clock::time_point> closed_at;
};

struct Unpin {
  void operator()(Entry* entry) const noexcept { entry->pinned.store(false, std::memory_order_release); }
};
using Pin = std::unique_ptr<Entry, Unpin>;

class Cache {
 public:
  Cache(std::size_t budget, unsigned threads);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  [[nodiscard]] std::size_t budget() const { return budget_.limit(); }
  [[nodiscard]] std::size_t reserved_bytes() const { return budget_.used(); }
  BufferPool& buffers() { return buffers_; }
  Workers& workers() { return workers_; }

  // Parts of the budget, to be reserved as well as the budget itself.
  Quota& dirty_quota() { return dirty_quota_; }
  Quota& read_ahead_quota() { return read_ahead_quota_; }
  Quota& guess_quota() { return guess_quota_; }  // for prefetching among chunks that are read at random
  Quota& state_quota() { return state_quota_; }

  // Gives up part of the budget and of the threads, and evicts what no longer fits. Neither ever grows.
  void shrink(std::size_t budget, unsigned threads) noexcept;

  // Adds to `reservation`, evicting as needed. False if what cannot be evicted leaves too little.
  bool reserve(Reservation& reservation, std::size_t bytes) noexcept;

  // Null if there is no such entry, or if it is pinned, which sets `busy`.
  Pin find(const Key& key, bool& busy) noexcept;
  Pin find(const Key& key) noexcept;

  struct Use {
    std::size_t used_bytes = 0;
    std::size_t pass_bytes = 0;
    float w0 = 0;
    bool proven = false;  // it is known to be used again, and so needs no probation
  };
  // A new entry, of no epoch. Null if it does not fit or the key is taken.
  Pin insert(const Key& key, std::size_t bytes, const Use& first);
  Pin insert(const Key& key, Buffer data, Reservation reservation, const Use& first);

  void use(Entry& entry, const Use& next) noexcept;
  void drop(Pin pin) noexcept;

  // Notes that a chunk is read whole without being kept. True if it was read before, and so is worth keeping now.
  bool note_pass(const Key& key) noexcept { return probation_.note_pass(key); }

  using Time = std::chrono::steady_clock::time_point;
  void note_opened(std::uint64_t array) noexcept;
  void note_closed(std::uint64_t array, Time now) noexcept;

  // Gives the chunks of arrays that were closed by `limit` back to the operating system. Any thread may call it.
  // Returns the earliest closing time of those that remain.
  std::optional<Time> release_closed(Time limit) noexcept;

  // For a process that is short of memory: gives back every chunk that is not pinned, and halves the budget.
  void relieve() noexcept;

  // In a forked child, before anything else. The cache then finds and keeps nothing, and must never be destroyed.
  // It writes to no page of its entries, since that would copy the page.
  void abandon() noexcept;

 private:
  struct Map;

  static bool is_unpinned(const Entry& entry) { return !entry.pinned.load(); }

  // Destroys the entry that `choose` returns, under the lock, from among the unpinned. False if it returns null.
  template <typename Choose>
  bool remove_one(const Choose& choose) noexcept;
  bool evict_one() noexcept;
  void drop_expired() noexcept;
  void unlink(Entry& entry) noexcept;  // requires policy_mutex_
  void destroy(Entry* entry) noexcept;

  Quota budget_;
  Quota dirty_quota_;
  Quota read_ahead_quota_;
  Quota guess_quota_;
  Quota state_quota_;
  Probation probation_;
  Reservation history_reservation_;
  BufferPool buffers_;
  Workers workers_;
  std::unique_ptr<Map> map_;
  bool abandoned_ = false;

  std::mutex release_mutex_;  // held while `release_closed` frees an entry; locked before any other
  std::mutex policy_mutex_;   // a leaf: nothing is locked or waited for under it
  std::unique_ptr<Policy> policy_;
  std::unordered_map<std::uint64_t, ArrayEntries> arrays_;
};

}  // namespace h5jet::cache
