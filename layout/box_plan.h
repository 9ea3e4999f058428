// The plan for a strided box on both sides. It stores nothing for each chunk and allocates nothing.
#pragma once

#include <optional>

#include "layout/plan.h"

namespace h5jet::layout {

// Position (i, j, ...) of a box is element `offset + i * stride[0] + j * stride[1] + ...` of the buffer.
struct Strides {
  std::uint64_t offset = 0;
  Coordinates stride;
};

// The layout of `file` packed contiguously, starting at element `offset`.
Strides packed_strides(const Box& file, std::uint64_t offset);

// Pairs `file` in row-major order with `memory`, a box of as many elements in an array of `extent`. Empty unless
// strides can express the pairing: `memory` must be contiguous, or have the shape of `file` apart from dimensions of
// length 1.
std::optional<Strides> matching_strides(const Box& file, const Box& memory, const Coordinates& extent);

// Keeps references to its arguments. The box must lie inside the grid's extent.
class BoxPlan final : public Plan {
 public:
  BoxPlan(const Grid& grid, const Box& box, const Strides& memory);

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] Piece piece(std::size_t index) const override;
  void visit(std::size_t index, Share share, const RowsVisitor& visitor) const override;
  void visit_stacks(std::size_t index, Share share, const StackVisitor& visitor) const override;
  [[nodiscard]] std::size_t interleaved_pieces(std::uint64_t elements) const override;

 private:
  // The box's positions along one dimension that fall in one chunk.
  struct Slice {
    std::uint64_t scaled;
    std::uint64_t first;
    std::uint64_t count;
  };

  // Consumes dimension `d` of a piece's index; call it from the last dimension to the first.
  Slice next_slice(int d, std::size_t& index) const;

  template <typename Visitor>
  void visit_nest(std::size_t index, Share share, const Visitor& visitor) const;

  const Grid& grid_;
  const Box& box_;
  const Strides& memory_;
  Coordinates first_chunk_;
  Coordinates chunks_;
  std::size_t size_ = 1;
};

}  // namespace h5jet::layout
