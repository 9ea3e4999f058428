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

// Equally spaced layers, of which `rows` is the first.
struct Stack {
  Rows rows;
  std::uint64_t layers = 1;
  std::uint64_t chunk_step = 0;
  std::uint64_t memory_step = 0;

  [[nodiscard]] std::uint64_t elements() const { return rows.length * rows.count * layers; }

  template <typename Visitor>
  void for_each_layer(const Visitor& visitor) const {
    Rows layer = rows;
    for (std::uint64_t i = 0; i < layers; ++i) {
      visitor(layer);
      layer.chunk.offset += chunk_step;
      layer.memory.offset += memory_step;
    }
  }
};

// One of `of` near-equal parts of a piece, for threads that copy it together.
struct Share {
  std::size_t index = 0;
  std::size_t of = 1;

  [[nodiscard]] std::uint64_t begin(std::uint64_t total) const { return of == 1 ? 0 : total * index / of; }
  [[nodiscard]] std::uint64_t end(std::uint64_t total) const { return of == 1 ? total : total * (index + 1) / of; }
};

using RowsVisitor = std::function<void(const Rows&)>;
using StackVisitor = std::function<void(const Stack&)>;

// Each chunk is in one piece at most. Any number of threads may use a plan at once.
class Plan {
 public:
  virtual ~Plan() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual Piece piece(std::size_t index) const = 0;
  virtual void visit(std::size_t index, Share share, const RowsVisitor& visitor) const = 0;

  // The same rows as `visit` gives, in as few calls as the plan can manage.
  virtual void visit_stacks(std::size_t index, Share share, const StackVisitor& visitor) const {
    visit(index, share, [&visitor](const Rows& rows) { visitor({.rows = rows}); });
  }

  // The pieces fall into groups of this many, whose elements alternate in the buffer in stretches of under `elements`.
  [[nodiscard]] virtual std::size_t interleaved_pieces(std::uint64_t /*elements*/) const { return 1; }
};

}  // namespace h5jet::layout
