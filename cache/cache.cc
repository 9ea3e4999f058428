#include "cache/cache.h"

#include <oneapi/tbb/concurrent_hash_map.h>

#include <vector>

#include "base/stats.h"
#include "cache/fork_gate.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kDirtyDivisor = 2;
constexpr std::size_t kReadAheadDivisor = 4;
constexpr std::size_t kGuessDivisor = 8;
constexpr std::size_t kStateDivisor = 8;

// With the finished chunks on probation, this is most of what one pass over data may take.
constexpr std::size_t kMostReadAhead = 46 * kMiB;

std::size_t read_ahead_bytes(std::size_t budget) { return std::min(budget / kReadAheadDivisor, kMostReadAhead); }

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
      read_ahead_quota_(read_ahead_bytes(budget)),
      guess_quota_(budget / kGuessDivisor),
      state_quota_(budget / kStateDivisor),
      probation_(budget),
      buffers_(budget - std::min(budget, probation_.history_bytes())),
      workers_(threads),
      map_(std::make_unique<Map>()),
      policy_(make_lirs_policy(budget)) {
  history_reservation_.grow(budget_, probation_.history_bytes());
}

Cache::~Cache() {
  for (const auto& [key, entry] : *map_) {
    policy_->remove(*entry);
    delete entry;
  }
}

void Cache::shrink(std::size_t budget, unsigned threads) noexcept {
  budget = std::max(budget, probation_.history_bytes());
  budget_.shrink(budget);
  dirty_quota_.shrink(budget / kDirtyDivisor);
  read_ahead_quota_.shrink(read_ahead_bytes(budget));
  guess_quota_.shrink(budget / kGuessDivisor);
  state_quota_.shrink(budget / kStateDivisor);
  workers_.shrink(threads);
  while (budget_.used() > budget && evict_one()) {
  }
  buffers_.shrink(budget - probation_.history_bytes());
}

bool Cache::reserve(Reservation& reservation, std::size_t bytes) noexcept {
  if (bytes > budget() - history_reservation_.bytes()) return false;
  while (!reservation.grow(budget_, bytes)) {
    if (evict_one()) continue;
    // The last entry may be in the hands of the thread that releases closed arrays.
    const ForkGuard guard;
    const std::scoped_lock lock(release_mutex_);
    if (!reservation.grow(budget_, bytes)) return false;
    break;
  }
  raise_to(Counter::peak_bytes, budget_.used());
  return true;
}

Pin Cache::find(const Key& key, bool& busy) noexcept {
  const ForkGuard guard;
  Map::const_accessor found;
  busy = false;
  if (abandoned_ || !map_->find(found, key)) return nullptr;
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
  if (abandoned_) return nullptr;
  auto entry = std::make_unique<Entry>();
  entry->key = key;
  entry->identity = key.hash();
  entry->bytes = reservation.bytes();
  entry->pass_bytes = first.pass_bytes;
  entry->w0 = first.w0;
  entry->reservation = std::move(reservation);
  entry->data = std::move(data);
  Probation::admit(*entry, key, entry->bytes);

  const ForkGuard guard;
  bool overflows = false;
  try {
    if (!map_->insert({key, entry.get()})) return nullptr;
    const std::scoped_lock lock(policy_mutex_);
    entry->siblings = &arrays_[key.array];
    policy_->admit(*entry, first.used_bytes);
    entry->siblings->entries.push(*entry);
    probation_.use(*entry, entry->siblings->probation, {first.used_bytes, first.pass_bytes, first.proven});
    overflows = probation_.overflows();
  } catch (...) {
    // The map can fail to grow after it has taken the entry.
    if (Map::accessor found; map_->find(found, key) && found->second == entry.get()) map_->erase(found);
    throw;
  }
  if (overflows) drop_expired();
  return Pin(entry.release());
}

void Cache::use(Entry& entry, const Use& next) noexcept {
  const ForkGuard guard;
  {
    const std::scoped_lock lock(policy_mutex_);
    entry.pass_bytes = next.pass_bytes;
    entry.w0 = next.w0;
    policy_->use(entry, next.used_bytes);
    probation_.use(entry, entry.siblings->probation, {next.used_bytes, next.pass_bytes, next.proven});
    if (!probation_.overflows()) return;
  }
  drop_expired();
}

void Cache::drop(Pin pin) noexcept {
  if (!pin) return;
  const ForkGuard guard;
  {
    const std::scoped_lock lock(policy_mutex_);
    unlink(*pin);
  }
  destroy(pin.release());
}

template <typename Choose>
bool Cache::remove_one(const Choose& choose) noexcept {
  if (abandoned_) return false;
  const ForkGuard guard;
  Entry* entry = nullptr;
  {
    const std::scoped_lock lock(policy_mutex_);
    do {
      entry = choose();
      if (entry == nullptr) return false;
    } while (entry->pinned.exchange(true, std::memory_order_acquire));
    unlink(*entry);
  }
  count(Counter::evictions);
  destroy(entry);
  return true;
}

bool Cache::evict_one() noexcept {
  const auto can_go = [](const Resident& chunk) { return is_unpinned(static_cast<const Entry&>(chunk)); };
  return remove_one([&] { return static_cast<Entry*>(policy_->victim(can_go)); });
}

void Cache::drop_expired() noexcept {
  const auto can_go = [](const Probationer& chunk) { return is_unpinned(static_cast<const Entry&>(chunk)); };
  while (remove_one([&] { return static_cast<Entry*>(probation_.expired(can_go)); })) {
  }
}

void Cache::note_opened(std::uint64_t array) noexcept {
  const ForkGuard guard;
  const std::scoped_lock lock(policy_mutex_);
  if (const auto found = arrays_.find(array); found != arrays_.end()) found->second.closed_at.reset();
}

void Cache::note_closed(std::uint64_t array, Time now) noexcept {
  const ForkGuard guard;
  const std::scoped_lock lock(policy_mutex_);
  if (const auto found = arrays_.find(array); found != arrays_.end()) found->second.closed_at = now;
}

std::optional<Cache::Time> Cache::release_closed(Time limit) noexcept {
  std::optional<Time> earliest;
  std::vector<std::uint64_t> due;
  try {
    const ForkGuard guard;
    const std::scoped_lock lock(policy_mutex_);
    for (const auto& [name, array] : arrays_) {
      if (!array.closed_at) continue;
      if (*array.closed_at <= limit) {
        due.push_back(name);
      } else {
        earliest = std::min(earliest.value_or(Time::max()), *array.closed_at);
      }
    }
  } catch (const std::bad_alloc&) {
    earliest = limit;  // the rest waits for the next call
  }
  for (const std::uint64_t name : due) {
    const auto oldest = [&]() -> Entry* {
      const auto found = arrays_.find(name);
      const bool still_due = found != arrays_.end() && found->second.closed_at.value_or(Time::max()) <= limit;
      return still_due ? found->second.entries.oldest(is_unpinned) : nullptr;
    };
    for (bool more = true; more;) {
      const ForkGuard guard;
      const std::scoped_lock lock(release_mutex_);
      more = remove_one(oldest);
    }
  }
  buffers_.release_unused();
  return earliest;
}

void Cache::relieve() noexcept {
  constexpr std::size_t kNeverBelow = 16 * kMiB;
  shrink(std::max(budget() / 2, std::min(budget(), kNeverBelow)), workers_.threads());
  while (evict_one()) {
  }
  buffers_.release_unused();
}

void Cache::abandon() noexcept {
  abandoned_ = true;
  for (const auto& [name, array] : arrays_) {
    for (const Entry* entry = array.entries.oldest(); entry != nullptr; entry = entry->sibling_link.newer) {
      // A pinned entry, or one that a job fills, may belong to a call that goes on in the child.
      if (is_unpinned(*entry) && !entry->loading) BufferPool::unmap_inherited(entry->data);
    }
  }
  buffers_.shrink(0);
}

void Cache::unlink(Entry& entry) noexcept {
  policy_->remove(entry);
  probation_.remove(entry);
  entry.siblings->entries.erase(entry);
  if (entry.siblings->entries.oldest() == nullptr) arrays_.erase(entry.key.array);
}

void Cache::destroy(Entry* entry) noexcept {
  map_->erase(entry->key);
  delete entry;
}

}  // namespace h5jet::cache
