#include "connector/dataset/virtual/read_batch.h"

#include "connector/dataset/open.h"
#include "connector/describe/transfer.h"
#include "engine/read/planned_scatter.h"

namespace h5jet::dataset {
namespace {

constexpr std::size_t kPlansDivisor = 16;  // of the budget
constexpr std::size_t kMostPlanBytes = 24 * kMiB;
constexpr std::size_t kUnreservedBytes = 4 * kKiB;  // enough for a small read
constexpr std::size_t kFirstRunCapacity = 8;

}  // namespace

std::variant<ReadBatch::Member*, Reason> ReadBatch::member_for(const SourceSet::Source& source) {
  if (const auto known = by_source_.find(&source); known != by_source_.end()) return known->second;
  std::shared_ptr<DatasetIo> io = io_of(context_, *source.dataset);
  ArraySource* array = io->as_source();
  if (array == nullptr) return Reason::virtual_dataset;
  if (const std::optional<Reason> refusal = array->refusal_of_reads()) return *refusal;

  Request of_source = request_;
  of_source.handle = source.handle;
  ConversionPtr conversion = array->conversion_for(of_source);
  if (!conversion || !conversion->suits_this_thread()) return Reason::conversion;
  if (!conversion->is_identity()) {
    if (const auto refusal = describe::refuse_transfer(context_.library(), request_.dxpl, *conversion)) return *refusal;
  }
  if (!account_for(2 * sizeof(Member))) return Reason::budget;

  Member& member = members_.emplace_back();
  member.io_ = std::move(io);
  member.array_ = array;
  member.conversion_ = std::move(conversion);
  by_source_.emplace(&source, &member);
  return &member;
}

bool ReadBatch::account_for(std::size_t bytes) {
  bytes_ += bytes;
  const std::size_t covered = kUnreservedBytes + reservation_.bytes();
  return bytes_ <= covered || context_.cache().reserve(reservation_, bytes_ - covered);
}

bool ReadBatch::is_full() const { return bytes_ > std::min(context_.cache().budget() / kPlansDivisor, kMostPlanBytes); }

bool ReadBatch::add(Member& member, const layout::PlacedBox& placed) {
  auto& boxes = member.boxes_;
  boxes.emplace_back(member.grid(), placed);
  // A single box needs no merging, and so no memory for each of its pieces.
  const std::size_t merged_pieces =
      boxes.size() == 1 ? 0 : boxes.back().plan.size() + (boxes.size() == 2 ? boxes.front().plan.size() : 0);
  return account_for(sizeof(Member::PlannedBox) + (merged_pieces * layout::MergedPlan::kBytesPerPiece));
}

bool ReadBatch::add(Member& member, layout::Run run, std::uint64_t memory) {
  if (!member.runs_) member.runs_.emplace(member.grid(), 0);
  for (;;) {
    const std::uint64_t taken = member.runs_->add(run, memory);
    if (taken == run.length) return true;
    run = {.start = run.start + taken, .length = run.length - taken};
    memory += taken;
    const std::size_t more = std::max(member.run_capacity_, kFirstRunCapacity);
    if (!account_for(more * layout::RunPlan::kBytesPerSegment)) return false;
    member.runs_->set_capacity(member.run_capacity_ += more);
  }
}

const layout::Plan& ReadBatch::Member::seal() {
  if (runs_) {
    runs_->seal();
    return *runs_;
  }
  if (boxes_.size() == 1) return boxes_.front().plan;
  std::vector<const layout::Plan*> plans;
  plans.reserve(boxes_.size());
  for (const PlannedBox& box : boxes_) plans.push_back(&box.plan);
  return merged_.emplace(plans);
}

std::optional<Reason> ReadBatch::flush() {
  if (members_.empty()) return std::nullopt;
  std::vector<const layout::Plan*> plans;
  std::vector<engine::PlannedScatter> scatters;
  std::vector<engine::ReadPart> parts;
  scatters.reserve(members_.size());  // the parts refer to them
  for (Member& member : members_) {
    ArraySource& array = *member.array_;
    const layout::Plan& plan = *plans.emplace_back(&member.seal());
    if (const std::optional<Reason> refusal = array.before_read(plan)) return refusal;
    scatters.emplace_back(array.grid(), array.array().format(), plan, *member.conversion_, request_.buffer, elements_);
    parts.push_back({.array = array.array(), .scatter = scatters.back(), .w0 = array.w0()});
  }
  if (const std::optional<Reason> refusal = engine::read(context_.runtime(), parts)) return refusal;

  for (std::size_t i = 0; Member& member : members_) {
    const layout::Box* box = member.boxes_.size() == 1 ? &member.boxes_.front().placed.box : nullptr;
    member.array_->after_read(parts[i].tally, *plans[i], box);
    ++i;
  }
  clear();
  return std::nullopt;
}

void ReadBatch::clear() noexcept {
  by_source_.clear();
  members_.clear();
  bytes_ = 0;
  reservation_ = {};
}

}  // namespace h5jet::dataset
