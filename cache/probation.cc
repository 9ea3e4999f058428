#include "cache/probation.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kBegunBytes = 32 * kMiB;
constexpr std::size_t kContinuedBytes = 8 * kMiB;  // stay however idle they are
constexpr std::uint64_t kIdleGaps = 8;
constexpr std::size_t kFinishedBytes = 8 * kMiB;
constexpr std::size_t kCreditPerReturn = 8;
constexpr std::size_t kBegunHistoryDivisor = 4;

}  // namespace

Probation::Probation(std::size_t budget)
    : begun_{.limit = kBegunBytes},
      continued_{.limit = kContinuedBytes},
      finished_{.limit = kFinishedBytes},
      begun_keys_(budget / kBegunHistoryDivisor),
      finished_keys_(budget) {}

void Probation::use(Probationer& chunk, Record& record, const Use& use) noexcept {
  if (use.used_bytes == 0) return;
  const bool returned = std::exchange(record.latest_, chunk.key_.chunk) != chunk.key_.chunk;
  if (returned) clock_ += chunk.bytes_;
  if (chunk.stage_ == Stage::kProven || chunk.stage_ == Stage::kFinished) return;

  Stage stage = chunk.stage_;
  if (stage == Stage::kUnused) {
    chunk.record_ = &record;
    stage = use.proven ? Stage::kProven : first_stage(chunk, record);
  } else if (returned) {
    record.longest_gap_ = std::max(record.longest_gap_, clock_ - chunk.used_at_);
    if (stage == Stage::kBegun) record.credit_ += kCreditPerReturn * chunk.bytes_;
    stage = Stage::kContinued;
    move(chunk, Stage::kUnused);  // so that it joins the end of its queue
  }
  chunk.used_at_ = clock_;
  chunk.used_bytes_ += use.used_bytes;
  if (stage != Stage::kProven) {
    record.overlaps_ = record.overlaps_ || chunk.used_bytes_ > use.pass_bytes;
    const bool at_once = use.used_bytes == use.pass_bytes;
    if (chunk.used_bytes_ == use.pass_bytes && (at_once || !record.overlaps_)) stage = Stage::kFinished;
  }
  move(chunk, stage);
}

Probation::Stage Probation::first_stage(const Probationer& chunk, Record& record) const noexcept {
  if (finished_keys_.contains(chunk.key_)) return Stage::kProven;
  if (begun_keys_.contains(chunk.key_)) {
    const std::uint64_t dropped = std::exchange(record.first_drop_, std::nullopt).value_or(clock_);
    record.longest_gap_ = std::max(record.longest_gap_, clock_ - dropped);
    record.credit_ += kCreditPerReturn * chunk.bytes_;
    return Stage::kContinued;
  }
  if (record.credit_ < chunk.bytes_) return Stage::kBegun;
  record.credit_ -= chunk.bytes_;
  return Stage::kContinued;
}

bool Probation::is_idle(const Probationer& chunk) const noexcept {
  return clock_ - chunk.used_at_ > std::max<std::uint64_t>(kBegunBytes, kIdleGaps * chunk.record_->longest_gap_);
}

void Probation::remember(const Probationer& chunk) noexcept {
  if (chunk.stage_ == Stage::kFinished) {
    finished_keys_.note(chunk.key_);
    return;
  }
  begun_keys_.note(chunk.key_);
  if (!chunk.record_->first_drop_) chunk.record_->first_drop_ = chunk.used_at_;
}

void Probation::remove(Probationer& chunk) noexcept { move(chunk, Stage::kUnused); }

void Probation::move(Probationer& chunk, Stage stage) noexcept {
  if (stage == chunk.stage_) return;
  if (Queue* from = queue_of(std::exchange(chunk.stage_, stage))) {
    from->chunks.erase(chunk);
    from->bytes -= chunk.bytes_;
  }
  if (Queue* to = queue_of(stage)) {
    to->chunks.push(chunk);
    to->bytes += chunk.bytes_;
  }
}

Probation::Queue* Probation::queue_of(Stage stage) noexcept {
  if (stage == Stage::kContinued) return &continued_;
  return stage == Stage::kBegun ? &begun_ : stage == Stage::kFinished ? &finished_ : nullptr;
}

}  // namespace h5jet::cache
