#pragma once

#include <vector>

#include "layout/plan.h"

namespace h5jet::dataset {

// Some consecutive pieces of another plan, with their elements end to end in memory, in the order of that plan's
// visits.
class PackedPlan final : public layout::Plan {
 public:
  static constexpr std::size_t kMostPieces = 4096;

  // Takes the piece `first`, and as many of the next as fit in `capacity` elements. Keeps a reference to `whole`.
  PackedPlan(const layout::Plan& whole, std::size_t first, std::uint64_t capacity);

  [[nodiscard]] std::uint64_t elements() const { return starts_.back(); }

  [[nodiscard]] std::size_t size() const override { return starts_.size() - 1; }
  [[nodiscard]] layout::Piece piece(std::size_t index) const override { return whole_.piece(first_ + index); }
  void visit(std::size_t index, layout::Share share, const layout::RowsVisitor& visitor) const override;

  // Every piece, with the places in memory that the other plan gives it.
  void visit_unpacked(const layout::RowsVisitor& visitor) const;

 private:
  const layout::Plan& whole_;
  std::size_t first_;
  std::vector<std::uint64_t> starts_{0};  // of each piece in memory, and then the end
};

}  // namespace h5jet::dataset
