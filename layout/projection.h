// Follows a selection through a mapping, which pairs the elements of two hyperslabs in row-major order: one of a
// virtual array, and one of its source.
#pragma once

#include <optional>
#include <vector>

#include "layout/box_plan.h"
#include "layout/hyperslab.h"

namespace h5jet::layout {

// A box of an array, and where each of its elements belongs in the program's buffer.
struct PlacedBox {
  Box box;
  Strides memory;

  [[nodiscard]] std::uint64_t elements() const;
};

// Whether a hyperslab is a strided box, as `clip` needs.
bool is_box(const Hyperslab& hyperslab);

// Narrows `placed` to its part inside a hyperslab that is a box. False if there is none.
bool clip(PlacedBox& placed, const Hyperslab& hyperslab);

// Whether both are boxes, and of one shape apart from dimensions of length 1. Then the image of a box is a box.
bool maps_boxes(const Hyperslab& from, const Hyperslab& to);

// The image of a box that was clipped to `from`, for a pair that `maps_boxes`.
PlacedBox project(const PlacedBox& clipped, const Hyperslab& from, const Hyperslab& to);

// Adjacent elements of a row that are adjacent in a hyperslab's order too.
struct Stretch {
  std::uint64_t column = 0;   // the first one's coordinate in the last dimension
  std::uint64_t ordinal = 0;  // and its place in the hyperslab
  std::uint64_t length = 0;
};

// Appends the stretches of a row that lie in a hyperslab. A row is a box that extends only along the last dimension,
// with a step of 1.
void append_stretches(const Box& row, const Hyperslab& hyperslab, std::vector<Stretch>& stretches);

// The elements of a hyperslab from an ordinal on, as far as they are adjacent in one row of `grid`.
Run run_from(const Hyperslab& hyperslab, std::uint64_t ordinal, const Grid& grid);

}  // namespace h5jet::layout
