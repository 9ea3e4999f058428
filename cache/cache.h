// The clean chunks of every file in the process, and the budget that all of h5jet's memory comes from.
//
// Only calling threads reserve, insert and evict, and they wait for a job rather than ask whether it has ended. So
// what is cached depends on the program's calls alone, never on how the workers are timed.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "cache/buffer.h"
#include "cache/history.h"
#include "cache/policy.h"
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
  virtual void cancel() noexcept = 0;
  [[nodiscard]] virtual bool reads_file() const noexcept = 0;
};

// Whoever pinned an entry has it alone, but for the job in `loading`.
// Its Resident is private, because the policy reads that for any thread, pinned or not, under the cache's lock.
struct Entry : private Resident {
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

  bool guessed = false;  // read ahead and not used yet, perhaps since before its dataset was closed
  Reservation unused_read_ahead;
  std::shared_ptr<Loading> loading;
  std::atomic<bool> pinned{true};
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
  History& history() { return history_; }

  // Parts of the budget, to be reserved as well as the budget itself.
  Quota& dirty_quota() { return dirty_quota_; }
  Quota& read_ahead_quota() { return read_ahead_quota_; }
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
  };
  // A new entry, of no epoch. Null if it does not fit or the key is taken.
  Pin insert(const Key& key, std::size_t bytes, const Use& first);
  Pin insert(const Key& key, Buffer data, Reservation reservation, const Use& first);

  void use(Entry& entry, const Use& next) noexcept;
  void drop(Pin pin) noexcept;

 private:
  struct Map;

  bool evict_one() noexcept;
  void destroy(Entry* entry) noexcept;

  Quota budget_;
  Quota dirty_quota_;
  Quota read_ahead_quota_;
  Quota state_quota_;
  History history_;
  Reservation history_reservation_;
  BufferPool buffers_;
  Workers workers_;
  std::unique_ptr<Map> map_;

  std::mutex policy_mutex_;  // a leaf: nothing is locked or waited for under it
  std::unique_ptr<Policy> policy_;
};

}  // namespace h5jet::cache
