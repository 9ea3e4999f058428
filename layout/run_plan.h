// The plan for any two selections, built from their runs. A large one is planned a window at a time.
#pragma once

#include <vector>

#include "layout/plan.h"

namespace h5jet::layout {

class RunPlan final : public Plan {
 public:
  // The most memory that one segment of a window needs, with its piece and the sorting.
  static constexpr std::size_t kBytesPerSegment = 96;

  // Keeps a reference to `grid`. A window holds `capacity` segments: ranges contiguous in both the chunk and the
  // buffer.
  RunPlan(const Grid& grid, std::size_t capacity);

  void set_capacity(std::size_t capacity);

  // Pairs the start of a run of the dataset with the buffer from element `memory` on. Gives the number of elements
  // taken, which is short when the window is full.
  std::uint64_t add(Run file, std::uint64_t memory);

  // Ends the window and groups it by chunk, keeping the order within each. `clear` starts the next.
  void seal();
  void clear();

  // Whether an element of the buffer occurs twice in the window.
  [[nodiscard]] bool memory_overlaps() const;

  [[nodiscard]] std::size_t size() const override { return groups_.size(); }
  [[nodiscard]] Piece piece(std::size_t index) const override { return groups_[index].piece; }
  void visit(std::size_t index, Share share, const RowsVisitor& visitor) const override;

 private:
  struct Segment {
    ChunkId chunk;
    std::uint64_t offset;  // in the chunk
    std::uint64_t memory;
    std::uint64_t length;
  };
  struct Group {
    Piece piece;
    std::size_t end;
  };

  [[nodiscard]] Segment segment_at(Run file, std::uint64_t memory) const;

  const Grid& grid_;
  std::size_t capacity_;
  int split_;  // in all later dimensions a chunk spans the dataset, so runs need no splitting there
  std::vector<Segment> segments_;
  std::vector<Group> groups_;
};

}  // namespace h5jet::layout
