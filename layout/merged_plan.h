// Several plans over one grid as a single plan, so that a chunk that they share is loaded once.
#pragma once

#include <span>
#include <vector>

#include "layout/plan.h"

namespace h5jet::layout {

class MergedPlan final : public Plan {
 public:
  // The most memory that it needs for each piece of its plans.
  static constexpr std::size_t kBytesPerPiece = 48;

  // Keeps references to the plans.
  explicit MergedPlan(std::span<const Plan* const> plans);

  [[nodiscard]] std::size_t size() const override { return starts_.size() - 1; }
  [[nodiscard]] Piece piece(std::size_t index) const override;
  void visit(std::size_t index, Share share, const RowsVisitor& visitor) const override;

 private:
  struct Member {
    Piece piece;
    const Plan* plan;
    std::size_t index;
  };

  [[nodiscard]] std::span<const Member> members_of(std::size_t index) const {
    return std::span(members_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

  std::vector<Member> members_;      // by chunk
  std::vector<std::size_t> starts_;  // of each chunk's members, and then their end
};

}  // namespace h5jet::layout
