#include "connector/dataset/vlen/packed_plan.h"

namespace h5jet::dataset {

PackedPlan::PackedPlan(const layout::Plan& whole, std::size_t first, std::uint64_t capacity)
    : whole_(whole), first_(first) {
  for (std::size_t index = first; index < whole.size() && index - first < kMostPieces; ++index) {
    const std::uint64_t end = starts_.back() + whole.piece(index).elements;
    if (index > first && end > capacity) break;
    starts_.push_back(end);
  }
}

// A row's place depends on all the rows before it, so the first share has the whole piece.
void PackedPlan::visit(std::size_t index, layout::Share share, const layout::RowsVisitor& visitor) const {
  if (share.index > 0) return;
  std::uint64_t next = starts_[index];
  const auto pack = [&](layout::Rows rows) {
    rows.memory = {.offset = next, .step = 1, .row_step = rows.length};
    next += rows.length * rows.count;
    visitor(rows);
  };
  whole_.visit(first_ + index, {}, std::cref(pack));
}

void PackedPlan::visit_unpacked(const layout::RowsVisitor& visitor) const {
  for (std::size_t index = 0; index < size(); ++index) whole_.visit(first_ + index, {}, visitor);
}

}  // namespace h5jet::dataset
