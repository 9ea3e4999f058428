// The plan for a list of indices along each dimension, such as some rows or some columns of an array. Its memory is in
// proportion to the lists, not to the elements or the chunks.
#pragma once

#include <vector>

#include "layout/box_plan.h"

namespace h5jet::layout {

// For each dimension, runs of indices in rising order. Every combination of one index from each is selected.
using IndexLists = std::vector<std::vector<Run>>;

// The selected elements as an array of their own, with the gaps closed.
Box shape_of(const IndexLists& lists);

class ListPlan final : public Plan {
 public:
  // The most memory that a plan of these lists takes.
  static std::size_t footprint(const Grid& grid, const IndexLists& lists);

  // Keeps references to `grid` and `memory`, which are strides for `shape_of(lists)`. The lists must lie inside the
  // grid's extent, and none may be empty.
  ListPlan(const Grid& grid, const IndexLists& lists, const Strides& memory);

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] Piece piece(std::size_t index) const override;
  void visit(std::size_t index, Share share, const RowsVisitor& visitor) const override;
  void visit_stacks(std::size_t index, Share share, const StackVisitor& visitor) const override;

 private:
  // Equally spaced indices along one dimension of one chunk.
  struct Segment {
    std::uint64_t start;  // in the chunk
    std::uint64_t step;
    std::uint64_t count;
    std::uint64_t position;  // of the first, among the dimension's selected indices
  };
  // The segments that one chunk has along a dimension.
  struct Slice {
    std::uint64_t scaled;
    std::uint64_t indices;
    std::size_t begin;
    std::size_t end;
  };
  struct Dimension {
    void append(std::uint64_t scaled, const Segment& next);

    std::vector<Segment> segments;
    std::vector<Slice> slices;
  };

  // Consumes dimension `d` of a piece's index; call it from the last dimension to the first.
  const Slice& next_slice(int d, std::size_t& index) const;

  template <typename Visitor>
  void visit_boxes(std::size_t index, Share share, const Visitor& visitor) const;

  const Grid& grid_;
  const Strides& memory_;
  std::vector<Dimension> dimensions_;
  std::size_t size_ = 1;
};

}  // namespace h5jet::layout
