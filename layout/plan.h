// A copy plan: which elements of which chunks pair with which elements of the program's buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "layout/grid.h"

namespace h5jet::layout {

// The part of a plan that lies in one chunk.
struct Piece {
  ChunkId chunk = 0;
  std::uint64_t elements = 0;
};

// Where a block of rows lies on one side of a copy, in elements.
struct Placement {
  std::uint64_t offset = 0;
  std::uint64_t step = 1;
  std::uint64_t row_step = 0;
};

struct Rows {
  std::uint64_t length = 1;
  std::uint64_t count = 1;
  Placement chunk;
  Placement memory;
};

// One of `of` near-equal parts of a piece, for threads that copy it together.
struct Share {
  std::size_t index = 0;
  std::size_t of = 1;

  [[nodiscard]] std::uint64_t begin(std::uint64_t total) const { return of == 1 ? 0 : total * index / of; }
  [[nodiscard]] std::uint64_t end(std::uint64_t total) const { return of == 1 ? total : total * (index + 1) / of; }
};

using RowsVisitor = std::function<void(const Rows&)>;

// Each chunk is in one piece at most. Any number of threads may use a plan at once.
class Plan {
 public:
  virtual ~Plan() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual Piece piece(std::size_t index) const = 0;
  virtual void visit(std::size_t index, Share share, const RowsVisitor& visitor) const = 0;
};

}  // namespace h5jet::layout
