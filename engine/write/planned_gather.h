// Follows a copy plan from the program's buffer into dirty chunks, converting each element.
#pragma once

#include "engine/transfer.h"
#include "layout/scatter.h"

namespace h5jet::engine {

class PlannedGather final : public Transfer {
 public:
  // `may_repeat` says that the plan can name an element twice, so that its count proves nothing.
  PlannedGather(const layout::Grid& grid, const layout::Plan& plan, const record::Conversion& conversion,
                const void* buffer, bool may_repeat)
      : grid_(grid),
        plan_(plan),
        conversion_(conversion),
        buffer_(static_cast<const std::byte*>(buffer)),
        may_repeat_(may_repeat) {}

  [[nodiscard]] std::size_t size() const override { return plan_.size(); }

  // What lies beyond the extent becomes data when the dataset grows, so a whole piece must reach to maxdims.
  [[nodiscard]] Piece piece(std::size_t index) const override {
    const layout::Piece piece = plan_.piece(index);
    const std::uint64_t writable = grid_.elements_inside_maxdims(piece.chunk);
    return {.chunk = piece.chunk,
            .bytes = piece.elements * conversion_.target_size(),
            .pass_bytes = writable * conversion_.target_size(),
            .whole = piece.elements == writable && !may_repeat_ && conversion_.writes_whole_target()};
  }

  // Of two values for one element the later must win, so one thread takes all of such a piece.
  void copy(std::size_t index, Share share, std::byte* chunk) const override {
    if (may_repeat_ && share.index > 0) return;
    layout::gather({plan_, index, may_repeat_ ? Share{} : share}, conversion_, buffer_, chunk);
  }

 private:
  const layout::Grid& grid_;
  const layout::Plan& plan_;
  const record::Conversion& conversion_;
  const std::byte* buffer_;
  bool may_repeat_;
};

}  // namespace h5jet::engine
