#include "cache/probation.h"

#include <utility>

#include "base/bytes.h"

namespace h5jet::cache {
namespace {

constexpr std::size_t kBegunBytes = 32 * kMiB;
constexpr std::size_t kFinishedBytes = 8 * kMiB;
constexpr std::size_t kCreditPerReturn = 8;
constexpr std::size_t kBegunHistoryDivisor = 4;

}  // namespace

Probation::Probation(std::size_t budget)
    : begun_{.limit = kBegunBytes},
      finished_{.limit = kFinishedBytes},
      begun_keys_(budget / kBegunHistoryDivisor),
      finished_keys_(budget) {}

void Probation::admit(Probationer& chunk, const Key& key, std::size_t bytes) noexcept {
  chunk.key_ = key;
  chunk.bytes_ = bytes;
}

void Probation::use(Probationer& chunk, Record& record, const Use& use) noexcept {
  if (use.used_bytes == 0) return;
  const bool returned = std::exchange(record.latest_, chunk.key_.chunk) != chunk.key_.chunk;
  if (chunk.stage_ == Stage::kProven || chunk.stage_ == Stage::kFinished) return;

  Stage stage = chunk.stage_;
  if (stage == Stage::kUnused) {
    stage = use.proven ? Stage::kProven : first_stage(chunk, record);
    // What was used before the chunk was dropped is not known. Most likely it was as much as now, or the chunk could
    // never finish.
    if (stage == Stage::kContinued && begun_keys_.contains(chunk.key_)) chunk.used_bytes_ = use.used_bytes;
  } else if (stage == Stage::kBegun && returned) {
    stage = Stage::kContinued;
    record.credit_ += kCreditPerReturn * chunk.bytes_;
  }
  chunk.used_bytes_ += use.used_bytes;
  move(chunk, stage != Stage::kProven && chunk.used_bytes_ >= use.pass_bytes ? Stage::kFinished : stage);
}

Probation::Stage Probation::first_stage(const Probationer& chunk, Record& record) const noexcept {
  if (finished_keys_.contains(chunk.key_)) return Stage::kProven;
  if (begun_keys_.contains(chunk.key_)) {
    record.credit_ += kCreditPerReturn * chunk.bytes_;
    return Stage::kContinued;
  }
  if (record.credit_ < chunk.bytes_) return Stage::kBegun;
  record.credit_ -= chunk.bytes_;
  return Stage::kContinued;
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
  return stage == Stage::kBegun ? &begun_ : stage == Stage::kFinished ? &finished_ : nullptr;
}

}  // namespace h5jet::cache
