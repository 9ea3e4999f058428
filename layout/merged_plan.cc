#include "layout/merged_plan.h"

#include <algorithm>

namespace h5jet::layout {

MergedPlan::MergedPlan(std::span<const Plan* const> plans) {
  std::size_t pieces = 0;
  for (const Plan* plan : plans) pieces += plan->size();
  members_.reserve(pieces);
  starts_.reserve(pieces + 1);
  for (const Plan* plan : plans) {
    for (std::size_t i = 0; i < plan->size(); ++i)
      members_.push_back({.piece = plan->piece(i), .plan = plan, .index = i});
  }
  std::ranges::sort(members_, {}, [](const Member& member) { return member.piece.chunk; });
  for (std::size_t i = 0; i < pieces; ++i) {
    if (i == 0 || members_[i].piece.chunk != members_[i - 1].piece.chunk) starts_.push_back(i);
  }
  starts_.push_back(pieces);
}

Piece MergedPlan::piece(std::size_t index) const {
  Piece merged{.chunk = members_[starts_[index]].piece.chunk};
  for (const Member& member : members_of(index)) merged.elements += member.piece.elements;
  return merged;
}

// A share takes whole members where there are enough of them, and else its part of each.
void MergedPlan::visit(std::size_t index, Share share, const RowsVisitor& visitor) const {
  std::span<const Member> members = members_of(index);
  if (const std::size_t count = members.size(); count >= share.of) {
    members = members.subspan(share.begin(count), share.end(count) - share.begin(count));
    share = {};
  }
  for (const Member& member : members) member.plan->visit(member.index, share, visitor);
}

}  // namespace h5jet::layout
