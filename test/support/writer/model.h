// What a chunked dataset should hold, worked out without HDF5.
#pragma once

#include <set>

#include "test/support/writer/hdf5.h"

namespace writer {

// Every value is below this, and so exact in every type that the sequences use.
constexpr int kValueLimit = 4000;

std::size_t volume(const Shape& shape);
std::size_t index_of(const Shape& point, const Shape& shape);
Shape point_at(std::size_t index, const Shape& shape);
bool inside(const Shape& point, const Shape& shape);

// Steps to the next point in row-major order, or back to the first and returns false.
bool advance(Shape& point, const Shape& shape);

struct Model {
  void set(std::size_t index, int value);
  void resize(const Shape& new_extent);

  // A chunk is named by its first point. Its values beyond the extent are the fill value.
  [[nodiscard]] Shape chunk_of(std::size_t index) const;
  [[nodiscard]] std::vector<int> chunk_values(const Shape& origin) const;
  [[nodiscard]] std::vector<std::ptrdiff_t> chunk_indices(const Shape& origin) const;  // -1 beyond the extent

  [[nodiscard]] bool single() const { return limit == chunk; }
  [[nodiscard]] bool has_chunks(std::size_t count) const {
    return may_have_more ? count >= allocated.size() : count == allocated.size();
  }

  Shape extent;
  Shape limit;
  Shape chunk;
  int fill = 0;
  bool allocates_early = false;
  std::vector<int> values;
  std::set<Shape> allocated;
  bool may_have_more = false;  // shrinking stores an empty chunk that it cuts, if HDF5 happens to have it cached
};

}  // namespace writer
