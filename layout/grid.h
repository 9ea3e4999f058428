// How a dataset is cut into chunks, and how the chunks are numbered.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/extent.h"

namespace h5jet::layout {

// A chunk's scaled coordinates packed into bit fields, so that it keeps its number when the dataset grows.
using ChunkId = std::uint64_t;

struct Axis {
  std::uint64_t extent = 0;
  std::uint64_t maxdim = 0;  // the largest extent it can ever have
  std::uint64_t chunk = 1;

  std::uint64_t stride = 1;  // elements between neighbours inside a chunk
  unsigned shift = 0;        // of its field in a ChunkId
  unsigned bits = 0;

  [[nodiscard]] std::uint64_t chunks() const { return extent == 0 ? 0 : ((extent - 1) / chunk) + 1; }
  [[nodiscard]] std::uint64_t scaled(ChunkId id) const { return (id >> shift) & ((ChunkId{1} << bits) - 1); }
};

class Grid {
 public:
  // Takes the extent, maxdim and chunk of each axis. Empty if the chunks cannot be numbered.
  static std::optional<Grid> make(std::vector<Axis> axes);

  [[nodiscard]] int rank() const { return static_cast<int>(axes_.size()); }
  [[nodiscard]] const Axis& axis(int d) const { return axes_[d]; }
  [[nodiscard]] std::uint64_t chunk_elements() const { return axes_[0].stride * axes_[0].chunk; }

  // Whether the chunks keep their numbers at another extent; only then may `resize` be called.
  [[nodiscard]] bool can_number(const std::uint64_t* extent) const;
  void resize(const std::uint64_t* extent);

  // The part of a chunk that lies inside the extent.
  [[nodiscard]] Box box_of(ChunkId id) const;
  [[nodiscard]] std::uint64_t elements_inside_extent(ChunkId id) const { return clipped(id, &Axis::extent); }
  [[nodiscard]] std::uint64_t elements_inside_maxdims(ChunkId id) const { return clipped(id, &Axis::maxdim); }

  // The chunks of the present extent in row-major order.
  [[nodiscard]] std::uint64_t chunk_count() const;
  [[nodiscard]] std::uint64_t position_of(ChunkId id) const;
  [[nodiscard]] ChunkId chunk_in_position(std::uint64_t position) const;

  // The number of chunks once every axis that is not unlimited has grown to its maxdim. It saturates.
  [[nodiscard]] std::uint64_t chunk_count_at_maxdims() const;

  // The chunk that holds an element, or empty if the element is outside the extent.
  [[nodiscard]] std::optional<ChunkId> chunk_at(const std::uint64_t* element) const;

 private:
  explicit Grid(std::vector<Axis> axes) : axes_(std::move(axes)) {}
  [[nodiscard]] std::uint64_t clipped(ChunkId id, std::uint64_t Axis::* bound) const;

  std::vector<Axis> axes_;
};

}  // namespace h5jet::layout
