#include "connector/dataset/virtual/rows.h"

namespace h5jet::dataset {

RowCursor::RowCursor(const host::Api& h5, const describe::VirtualDataset& description,
                     const describe::Selections& selections)
    : description_(description),
      error_guard_(h5),
      file_runs_(h5, selections.file),
      memory_runs_(h5, selections.memory),
      left_(selections.file.elements) {
  row_.rank = description.grid.rank();
  row_.step.fill(1);
  row_.count.fill(1);
}

bool RowCursor::next() {
  if (left_ == 0) return false;
  const std::optional<layout::Run> from = file_runs_.front();
  const std::optional<layout::Run> to = memory_runs_.front();
  if (!from || !to) return false;

  const layout::Grid& grid = description_.grid;
  const int last = row_.rank - 1;
  std::uint64_t rest = from->start;
  for (int d = last; d >= 0; rest /= grid.axis(d--).extent) row_.start[d] = rest % grid.axis(d).extent;
  const std::uint64_t length = std::min({from->length, to->length, grid.axis(last).extent - row_.start[last]});
  row_.count[last] = length;
  memory_ = {.start = to->start, .length = length};
  file_runs_.advance(length);
  memory_runs_.advance(length);
  left_ -= length;

  stretches_.clear();
  description_.targets.find(row_, near_);
  for (const std::size_t mapping : near_) {
    of_one_mapping_.clear();
    layout::append_stretches(row_, description_.targets[mapping], of_one_mapping_);
    for (const layout::Stretch& stretch : of_one_mapping_) {
      const layout::Run memory{.start = memory_.start + (stretch.column - row_.start[last]), .length = stretch.length};
      stretches_.push_back({.mapping = mapping, .ordinal = stretch.ordinal, .memory = memory});
    }
  }
  return true;
}

}  // namespace h5jet::dataset
