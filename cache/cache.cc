#include "cache/cache.h"

#include <oneapi/tbb/concurrent_hash_map.h>

#include <vector>

#include "base/stats.h"
#include "base/thread_rules.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kDirtyDivisor = 2;
constexpr std::size_t kStridedPrefetchDivisor = 4;
constexpr std::size_t kRandomPrefetchDivisor = 8;
constexpr std::size_t kStateDivisor = 8;

// With the finished chunks on probation, this is most of what one pass over data may take.
constexpr std::size_t kMostStridedPrefetch = 46 * kMiB;

std::size_t strided_prefetch_bytes(std::size_t budget) {
  return std::min(budget / kStridedPrefetchDivisor, kMostStridedPrefetch);
}

struct KeyTraits {
  static std::size_t hash(const Key& key) { return key.hash(); }
  static bool equal(const Key& a, const Key& b) { return a == b; }
};

}  // namespace

// With the standard allocator, because files are closed at exit after TBB's own has shut down.
struct Cache::Map : tbb::concurrent_hash_map<Key, Entry*, KeyTraits, std::allocator<std::pair<const Key, Entry*>>> {};

Epoch new_epoch() noexcept {
  static std::atomic<Epoch> last{0};
  return ++last;
}

Cache::Cache(std::size_t budget)
    : budget_(budget),
      dirty_quota_(budget / kDirtyDivisor),
      strided_prefetch_quota_(strided_prefetch_bytes(budget)),
      random_prefetch_quota_(budget / kRandomPrefetchDivisor),
      state_quota_(budget / kStateDivisor),
      probation_(budget),
      buffers_(budget - std::min(budget, probation_.history_bytes())),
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

void Cache::shrink(std::size_t budget) noexcept {
  budget = std::max(budget, probation_.history_bytes());
  budget_.shrink(budget);
  dirty_quota_.shrink(budget / kDirtyDivisor);
  strided_prefetch_quota_.shrink(strided_prefetch_bytes(budget));
  random_prefetch_quota_.shrink(budget / kRandomPrefetchDivisor);
  state_quota_.shrink(budget / kStateDivisor);
  while (budget_.used() > budget && evict_one()) {
  }
  buffers_.shrink(budget - probation_.history_bytes());
}

bool Cache::reserve(Reservation& reservation, std::size_t bytes) noexcept {
  ThreadRules::assert_calling_thread();
  if (bytes > budget() - history_reservation_.bytes()) return false;
  while (!reservation.grow(budget_, bytes)) {
    if (evict_one()) continue;
    // The last entry may be in the hands of the thread that releases closed arrays.
    const MutexLock lock(release_mutex_);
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
  busy = found->second->pinned_.exchange(true, std::memory_order_acquire);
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
  return data ? insert(key, Content(std::move(data)), std::move(reservation), first) : nullptr;
}

Pin Cache::insert(const Key& key, Content content, Reservation reservation, const Use& first) {
  ThreadRules::assert_calling_thread();
  assert(reservation.bytes() >= content.bytes().size());
  if (abandoned_) return nullptr;
  auto entry = std::make_unique<Entry>(key, std::move(content), std::move(reservation));
  entry->pass_bytes = first.pass_bytes;
  entry->w0 = first.w0;

  const ForkGuard guard;
  bool overflows = false;
  try {
    if (!map_->insert({key, entry.get()})) return nullptr;
    const MutexLock lock(mutex_);
    entry->siblings_ = &arrays_[key.array];
    policy_->admit(*entry, first.used_bytes);
    entry->siblings_->entries.push(*entry);
    probation_.use(*entry, entry->siblings_->probation, {first.used_bytes, first.pass_bytes, first.proven});
    overflows = probation_.overflows();
  } catch (...) {
    // The map can fail to grow after it has taken the entry.
    if (Map::accessor found; map_->find(found, key) && found->second == entry.get()) map_->erase(found);
    throw;
  }
  while (overflows && drop_one_expired()) {
  }
  return Pin(entry.release());
}

void Cache::use(Entry& entry, const Use& next) noexcept {
  assert(!is_unpinned(entry));
  {
    const MutexLock lock(mutex_);
    entry.pass_bytes = next.pass_bytes;
    entry.w0 = next.w0;
    policy_->use(entry, next.used_bytes);
    probation_.use(entry, entry.siblings_->probation, {next.used_bytes, next.pass_bytes, next.proven});
    if (!probation_.overflows()) return;
  }
  while (drop_one_expired()) {
  }
}

void Cache::drop(Pin pin) noexcept {
  if (!pin) return;
  const ForkGuard guard;
  {
    const MutexLock lock(mutex_);
    unlink(*pin);
  }
  destroy(pin.release());
}

bool Cache::evict_one() noexcept {
  const auto can_go = [](const Resident& chunk) { return is_unpinned(Entry::of(chunk)); };
  const ForkGuard guard;
  Resident* victim = nullptr;
  if (!abandoned_) {
    const MutexLock lock(mutex_);
    do {
      victim = policy_->victim(can_go);
    } while (victim != nullptr && !try_take(Entry::of(*victim)));
  }
  return victim != nullptr && evict(&Entry::of(*victim));
}

bool Cache::drop_one_expired() noexcept {
  const ForkGuard guard;
  Entry* expired = nullptr;
  if (!abandoned_) {
    const MutexLock lock(mutex_);
    do {
      expired = probation_.expired(is_unpinned);
    } while (expired != nullptr && !try_take(*expired));
  }
  return evict(expired);
}

bool Cache::release_one(std::uint64_t array, Time limit) noexcept {
  const MutexLock releasing(release_mutex_);
  Entry* oldest = nullptr;
  {
    const MutexLock lock(mutex_);
    const auto found = arrays_.find(array);
    if (found == arrays_.end() || found->second.closed_at.value_or(Time::max()) > limit) return false;
    do {
      oldest = found->second.entries.oldest(is_unpinned);
    } while (oldest != nullptr && !try_take(*oldest));
  }
  return evict(oldest);
}

void Cache::note_opened(std::uint64_t array) noexcept {
  const MutexLock lock(mutex_);
  if (const auto found = arrays_.find(array); found != arrays_.end()) found->second.closed_at.reset();
}

void Cache::note_closed(std::uint64_t array, Time now) noexcept {
  const MutexLock lock(mutex_);
  if (const auto found = arrays_.find(array); found != arrays_.end()) found->second.closed_at = now;
}

std::optional<Cache::Time> Cache::release_closed(Time limit) noexcept {
  std::optional<Time> earliest;
  std::vector<std::uint64_t> due;
  try {
    const MutexLock lock(mutex_);
    for (const auto& [id, array] : arrays_) {
      if (!array.closed_at) continue;
      if (*array.closed_at <= limit) {
        due.push_back(id);
      } else {
        earliest = std::min(earliest.value_or(Time::max()), *array.closed_at);
      }
    }
  } catch (const std::bad_alloc&) {
    earliest = limit;  // the rest waits for the next call
  }
  for (const std::uint64_t array : due) {
    while (release_one(array, limit)) {
    }
  }
  buffers_.release_unused();
  return earliest;
}

void Cache::relieve() noexcept {
  constexpr std::size_t kNeverBelow = 16 * kMiB;
  shrink(std::max(budget() / 2, std::min(budget(), kNeverBelow)));
  while (evict_one()) {
  }
  buffers_.release_unused();
}

void Cache::abandon() noexcept {
  abandoned_ = true;
  buffers_.shrink(0);
  const MutexLock lock(mutex_);
  for (const auto& [id, array] : arrays_) {
    for (const Entry* entry = array.entries.oldest(); entry != nullptr; entry = entry->sibling_link_.newer) {
      // A pinned entry, or one that a job fills, may belong to a call that goes on in the child.
      if (is_unpinned(*entry) && !entry->is_loading()) BufferPool::unmap_inherited(entry->content_.buffer());
    }
  }
}

bool Cache::try_take(Entry& entry) noexcept {
  if (entry.pinned_.exchange(true, std::memory_order_acquire)) return false;
  unlink(entry);
  return true;
}

void Cache::unlink(Entry& entry) noexcept {
  policy_->remove(entry);
  probation_.remove(entry);
  entry.siblings_->entries.erase(entry);
  if (entry.siblings_->entries.oldest() == nullptr) arrays_.erase(entry.key_.array);
}

bool Cache::evict(Entry* entry) noexcept {
  if (entry == nullptr) return false;
  count(Counter::evictions);
  destroy(entry);
  return true;
}

void Cache::destroy(Entry* entry) noexcept {
  [[maybe_unused]] const bool was_mapped = map_->erase(entry->key_);
  assert(was_mapped);
  delete entry;
}

}  // namespace h5jet::cache
