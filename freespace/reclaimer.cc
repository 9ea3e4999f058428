#include "freespace/reclaimer.h"

#include <sys/random.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "freespace/classes/builtin.h"
#include "freespace/superblock.h"

namespace h5jet::freespace {
namespace {

constexpr std::uint64_t kSmallValues = 4 * kKiB;
constexpr std::uint64_t kSparedSmallBytes = 32 * kKiB;

// By LedgerState.
constexpr std::array kLedgerCounters{SpaceCounter::ledgers_absent, SpaceCounter::ledgers_valid,
                                     SpaceCounter::ledgers_stale, SpaceCounter::ledgers_damaged,
                                     SpaceCounter::ledgers_newer};

std::uint64_t nanoseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

template <typename Step>
auto timed(SpaceCounter times, SpaceCounter time, const Step& step) {
  const std::uint64_t start = nanoseconds();
  const auto result = step();
  count(times);
  count(time, nanoseconds() - start);
  return result;
}

std::uint64_t new_nonce() {
  std::uint64_t nonce = 0;
  return getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) == sizeof nonce ? nonce : nanoseconds();
}

}  // namespace

template <typename Step>
bool Reclaimer::attempt(const Step& step) noexcept {
  try {
    if (!stopped() && step()) return true;
  } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, or a class that throws
  }
  stop(SpaceCounter::stopped_error);
  return false;
}

Reclaimer::Reclaimer(Disk& disk, ClassList classes, Range allocated, bool fresh, const HoleCheck& check) noexcept
    : disk_(disk), opened_(allocated), fresh_(fresh), opened_sound_(!fresh && !check), sound_(fresh || !check) {
  count(SpaceCounter::files);
  try {
    manager_.emplace(classes, disk.block_size());
  } catch (...) {
    count(SpaceCounter::stopped_error);
  }
  attempt([&] { return load(check); });
}

void Reclaimer::stop(SpaceCounter why) noexcept {
  if (stopped()) return;
  count(why);
  manager_.reset();
}

bool Reclaimer::load(const HoleCheck& check) {
  if (fresh_) {
    disk_.set_hint({});  // truncation keeps it
    return true;
  }
  const FoundLedger found = find_ledger(disk_, opened_);
  if (found.state != LedgerState::valid) {
    count(kLedgerCounters[static_cast<std::size_t>(found.state)]);
    return true;
  }
  // The ledger's own place is checked too: a dataset's values can look like a ledger.
  std::vector<Range> holes = found.ledger.sorted_ranges();
  holes.push_back(found.ledger.place());
  const bool clear = passes(std::move(holes), opened_.end(), check);
  count(clear ? SpaceCounter::ledgers_valid : SpaceCounter::ledgers_stale);
  if (!clear) return false;
  manager_->deserialize(found.ledger.groups);
  old_ledger_ = found.ledger.place();
  return true;
}

// An object beyond the end of allocation is as sure a sign of an earlier crash as one in a hole.
bool Reclaimer::passes(std::vector<Range> holes, std::uint64_t end, const HoleCheck& check) {
  if (sound_) return true;
  holes.push_back(Range::between(end, UINT64_MAX));
  const Verdict verdict = timed(SpaceCounter::checks, SpaceCounter::check_nanoseconds, [&] { return check(holes); });
  if (verdict == Verdict::overlap) stop(SpaceCounter::stopped_overlap);
  sound_ = verdict == Verdict::sound;
  return (sound_ || verdict == Verdict::clear) && !stopped();
}

// HDF5 lowers the end only over bytes that it owns, unless the file is damaged.
bool Reclaimer::lies_below(std::uint64_t end) {
  if (std::max({manager_->end_of_sections(), adopted_ ? adopted_->end_of_sections() : 0, old_ledger_.end()}) > end)
    stop(SpaceCounter::stopped_overlap);
  return !stopped();
}

bool Reclaimer::erase_ledger() {
  const Range place = std::exchange(old_ledger_, {});
  return place.empty() || (disk_.zero(place) && manager_->release(place));
}

bool Reclaimer::sync() {
  const SyncResult result = timed(SpaceCounter::syncs, SpaceCounter::sync_nanoseconds, [&] { return disk_.sync(); });
  lost_writes_ |= result == SyncResult::lost_writes;
  return result == SyncResult::done;
}

std::optional<std::uint64_t> Reclaimer::allocate(const Request& request, std::uint64_t& end) noexcept {
  forget();
  allocated_ = true;
  std::uint64_t offset = 0;
  std::uint64_t new_end = end;
  const bool placed = attempt([&] {
    if (std::max({request.size, request.alignment, end}) > kLargestOffset / 4 || !lies_below(end)) return false;
    if (!old_ledger_.empty() && !(erase_ledger() && sync())) return false;
    offset = place(request, new_end);
    // HDF5 leaves unwritten values to read as what the file holds, which may reach beyond the end of allocation.
    return request.metadata || disk_.zero({offset, request.size});
  });
  if (!placed) return std::nullopt;
  end = new_end;
  return offset;
}

std::uint64_t Reclaimer::place(const Request& request, std::uint64_t& end) {
  if (!adopted_) return manager_->allocate(request, end);
  for (std::uint64_t before = 0; std::exchange(before, end) != end;)
    end = adopted_->shrink(manager_->shrink(end, false), false);
  // A few small values, such as a heap of strings, should not splinter a deleted dataset's space.
  const bool is_spared = request.size <= kSmallValues && (small_bytes_ += request.size) <= kSparedSmallBytes;
  std::optional<std::uint64_t> offset;
  if (!request.metadata && !is_spared) {
    offset = manager_->reuse(request, end);
    if (!offset) offset = adopted_->reuse(request, end);
  }
  return offset ? *offset : manager_->allocate(request, end);
}

void Reclaimer::adopt(Range range) noexcept {
  forget();
  adopted_are_checked_ = sound_;
  attempt([&] {
    static constexpr std::array kPlainOnly{&kPlainClass};
    if (!adopted_) adopted_.emplace(kPlainOnly, disk_.block_size());
    const bool is_new =
        range.offset > opened_.offset && !overlaps({&old_ledger_, 1}, range) && adopted_->release(range);
    if (!is_new) stop(SpaceCounter::stopped_overlap);
    return is_new;
  });
}

void Reclaimer::learn(std::vector<Range> holes, std::uint64_t end, const HoleCheck& check) noexcept {
  forget();
  attempt([&] {
    std::ranges::sort(holes);
    std::uint64_t previous_end = opened_.offset + 1;
    for (const Range hole : holes) {
      if (!Range::between(previous_end, end).contains(hole)) {
        stop(SpaceCounter::stopped_overlap);  // freed twice
        return false;
      }
      previous_end = hole.end();
    }
    learned_ = holes;
    if (adopted_)
      adopted_->for_each([&](const Section& section, const CheckedClass&) { holes.push_back(section.range); });
    std::ranges::sort(holes);
    const bool passed = holes.empty() || passes(std::move(holes), end, check);
    adopted_are_checked_ = passed;
    return passed;
  });
}

std::optional<std::uint64_t> Reclaimer::plan_close(std::uint64_t end) noexcept {
  return attempt([&] { return plan(end); }) ? planned_end_ : std::nullopt;
}

bool Reclaimer::plan(std::uint64_t end) {
  std::uint64_t learned_bytes = 0;
  for (Range& hole : learned_) {
    hole = Range::between(hole.offset, std::min(hole.end(), end));  // HDF5 has trimmed what it could
    learned_bytes += hole.size;
  }
  // Most files are written once, and their crumbs are not worth a sync.
  if (fresh_ && learned_bytes < disk_.block_size()) return true;
  const bool unchanged = !allocated_ && end == opened_.end();
  const bool nothing_free = !allocated_ && old_ledger_.empty();
  if (learned_bytes == 0 && !adopted_ && (unchanged || nothing_free)) return true;
  if (!adopted_are_checked_) return false;

  if (!lies_below(end) || !erase_ledger()) return false;
  if (adopted_)
    adopted_->for_each([&](const Section& section, const CheckedClass&) { learned_.push_back(section.range); });
  if (!std::ranges::all_of(learned_, [&](Range hole) { return manager_->release(hole); })) {
    stop(SpaceCounter::stopped_overlap);
    return false;
  }
  end = manager_->shrink(end, true);
  Ledger ledger{.offset = end, .superblock = opened_.offset, .nonce = new_nonce(), .groups = manager_->serialize()};
  if (!ledger.groups.empty() && ledger.place().size <= kLargestLedger) {
    end = ledger.place().end();
    new_ledger_ = std::move(ledger);
  }
  if (!disk_.grow_to(end)) return false;
  planned_end_ = end;
  return true;
}

bool Reclaimer::finish_close() noexcept {
  if (planned_end_) attempt([&] { return finish(); });
  return !lost_writes_;
}

// Only a planned close syncs. Any other has left the file's objects where they were.
bool Reclaimer::left_sound() const noexcept { return !stopped() && (planned_end_ ? sound_ : opened_sound_); }

bool Reclaimer::finish() {
  const Range allocated = Range::between(opened_.offset, *planned_end_);
  if (read_allocated_range(disk_) != allocated || !sync() || !disk_.shrink_to(allocated.end())) return false;
  manager_->for_each([&](const Section& section, const CheckedClass& owner) {
    if (owner.punches()) owner.tally().punched_bytes += disk_.punch(whole_blocks(section.range, disk_.block_size()));
  });
  if (!new_ledger_) {
    disk_.set_hint({});
    return true;
  }
  if (!disk_.write(new_ledger_->offset, encode(*new_ledger_))) return false;
  disk_.set_hint(encode_hint(*new_ledger_));
  count(SpaceCounter::ledgers_written);
  return true;
}

}  // namespace h5jet::freespace
