#include "cache/cache.h"

#include <oneapi/tbb/concurrent_hash_map.h>

#include "base/stats.h"
#include "cache/fork_gate.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kDirtyDivisor = 2;
constexpr std::size_t kReadAheadDivisor = 4;
constexpr std::size_t kStateDivisor = 8;

struct KeyTraits {
  static std::size_t hash(const Key& key) { return key.hash(); }
  static bool equal(const Key& a, const Key& b) { return a == b; }
};

}  // namespace

// With the standard allocator, because files are closed at exit after TBB's own has shut down.
struct Cache::Map : tbb::concurrent_hash_map<Key, Entry*, KeyTraits, std::allocator<std::pair<const Key, Entry*>>> {};

std::uint64_t new_epoch() noexcept {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

Cache::Cache(std::size_t budget, unsigned threads)
    : budget_(budget),
      dirty_quota_(budget / kDirtyDivisor),
      read_ahead_quota_(budget / kReadAheadDivisor),
      state_quota_(budget / kStateDivisor),
      history_(budget),
      buffers_(budget - std::min(budget, history_.bytes())),
      workers_(threads),
      map_(std::make_unique<Map>()),
      policy_(make_lirs_policy(budget)) {
  history_reservation_.grow(budget_, history_.bytes());
}

Cache::~Cache() {
  for (const auto& [key, entry] : *map_) {
    policy_->remove(*entry);
    delete entry;
  }
}

void Cache::shrink(std::size_t budget, unsigned threads) noexcept {
  budget = std::max(budget, history_.bytes());
  budget_.shrink(budget);
  dirty_quota_.shrink(budget / kDirtyDivisor);
  read_ahead_quota_.shrink(budget / kReadAheadDivisor);
  state_quota_.shrink(budget / kStateDivisor);
  workers_.shrink(threads);
  while (budget_.used() > budget && evict_one()) {
  }
  buffers_.shrink(budget - history_.bytes());
}

bool Cache::reserve(Reservation& reservation, std::size_t bytes) noexcept {
  if (bytes > budget() - history_reservation_.bytes()) return false;
  while (!reservation.grow(budget_, bytes)) {
    if (!evict_one()) return false;
  }
  raise_to(Counter::peak_bytes, budget_.used());
  return true;
}

Pin Cache::find(const Key& key, bool& busy) noexcept {
  const ForkGuard guard;
  Map::const_accessor found;
  busy = false;
  if (!map_->find(found, key)) return nullptr;
  busy = found->second->pinned.exchange(true, std::memory_order_acquire);
  return Pin(busy ? nullptr : found->second);
}

Pin Cache::find(const Key& key) noexcept {
  bool busy = false;
  return find(key, busy);
}

Pin Cache::insert(const Key& key, std::size_t bytes, const Use& first) {
  Reservation reservation;
  if (!reserve(reservation, BufferPool::footprint(bytes))) return nullptr;
  Buffer data = buffers_.allocate(bytes);
  return data ? insert(key, std::move(data), std::move(reservation), first) : nullptr;
}

Pin Cache::insert(const Key& key, Buffer data, Reservation reservation, const Use& first) {
  auto entry = std::make_unique<Entry>();
  entry->key = key;
  entry->identity = key.hash();
  entry->bytes = reservation.bytes();
  entry->pass_bytes = first.pass_bytes;
  entry->w0 = first.w0;
  entry->reservation = std::move(reservation);
  entry->data = std::move(data);

  const ForkGuard guard;
  try {
    if (!map_->insert({key, entry.get()})) return nullptr;
    const std::scoped_lock lock(policy_mutex_);
    policy_->admit(*entry, first.used_bytes);
  } catch (...) {
    // The map can fail to grow after it has taken the entry.
    if (Map::accessor found; map_->find(found, key) && found->second == entry.get()) map_->erase(found);
    throw;
  }
  return Pin(entry.release());
}

void Cache::use(Entry& entry, const Use& next) noexcept {
  const ForkGuard guard;
  const std::scoped_lock lock(policy_mutex_);
  entry.pass_bytes = next.pass_bytes;
  entry.w0 = next.w0;
  policy_->use(entry, next.used_bytes);
}

void Cache::drop(Pin pin) noexcept {
  if (!pin) return;
  const ForkGuard guard;
  {
    const std::scoped_lock lock(policy_mutex_);
    policy_->remove(*pin);
  }
  destroy(pin.release());
}

bool Cache::evict_one() noexcept {
  const ForkGuard guard;
  Entry* entry = nullptr;
  {
    const std::scoped_lock lock(policy_mutex_);
    const auto unpinned = [](const Resident& chunk) { return !static_cast<const Entry&>(chunk).pinned.load(); };
    do {
      entry = static_cast<Entry*>(policy_->victim(unpinned));
      if (entry == nullptr) return false;
    } while (entry->pinned.exchange(true, std::memory_order_acquire));
    policy_->remove(*entry);
  }
  count(Counter::evictions);
  destroy(entry);
  return true;
}

void Cache::destroy(Entry* entry) noexcept {
  map_->erase(entry->key);
  delete entry;
}

}  // namespace h5jet::cache
