#include "test/support/writer/model.h"

namespace writer {

std::size_t volume(const Shape& shape) {
  std::size_t product = 1;
  for (const hsize_t length : shape) product *= length;
  return product;
}

std::size_t index_of(const Shape& point, const Shape& shape) {
  std::size_t index = 0;
  for (std::size_t d = 0; d < shape.size(); ++d) index = index * shape[d] + point[d];
  return index;
}

Shape point_at(std::size_t index, const Shape& shape) {
  Shape point(shape.size());
  for (std::size_t d = shape.size(); d-- > 0; index /= shape[d]) point[d] = index % shape[d];
  return point;
}

bool inside(const Shape& point, const Shape& shape) {
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (point[d] >= shape[d]) return false;
  }
  return true;
}

bool advance(Shape& point, const Shape& shape) {
  for (std::size_t d = shape.size(); d-- > 0; point[d] = 0) {
    if (++point[d] < shape[d]) return true;
  }
  return false;
}

void Model::set(std::size_t index, int value) {
  values[index] = value;
  static Shape origin;  // kept, since this runs for every element written
  origin.resize(extent.size());
  for (std::size_t d = extent.size(); d-- > 0; index /= extent[d]) origin[d] = index % extent[d] / chunk[d] * chunk[d];
  allocated.insert(origin);
}

void Model::resize(const Shape& new_extent) {
  const Shape old_extent = std::exchange(extent, new_extent);
  const std::vector<int> old_values = std::exchange(values, {});
  std::erase_if(allocated, [&](const Shape& origin) { return !inside(origin, extent); });
  values.resize(volume(extent));
  Shape point(extent.size());
  for (std::size_t index = 0; index < values.size(); ++index, advance(point, extent)) {
    const bool kept = !old_values.empty() && inside(point, old_extent);
    values[index] = kept ? old_values[index_of(point, old_extent)] : fill;
    if (allocates_early) set(index, values[index]);
  }
}

Shape Model::chunk_of(std::size_t index) const {
  Shape origin = point_at(index, extent);
  for (std::size_t d = 0; d < origin.size(); ++d) origin[d] -= origin[d] % chunk[d];
  return origin;
}

std::vector<std::ptrdiff_t> Model::chunk_indices(const Shape& origin) const {
  std::vector<std::ptrdiff_t> indices;
  Shape offset(chunk.size());
  Shape point(chunk.size());
  do {
    for (std::size_t d = 0; d < point.size(); ++d) point[d] = origin[d] + offset[d];
    indices.push_back(inside(point, extent) ? static_cast<std::ptrdiff_t>(index_of(point, extent)) : -1);
  } while (advance(offset, chunk));
  return indices;
}

std::vector<int> Model::chunk_values(const Shape& origin) const {
  std::vector<int> result;
  for (const std::ptrdiff_t index : chunk_indices(origin)) result.push_back(index < 0 ? fill : values[index]);
  return result;
}

}  // namespace writer
