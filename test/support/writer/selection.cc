#include "test/support/writer/selection.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace writer {
namespace {

struct Slab {
  explicit Slab(std::size_t rank) : start(rank), stride(rank, 1), count(rank, 1), block(rank, 1) {}
  Shape start, stride, count, block;
};

enum class Kind { kElement, kBlock, kChunks, kRow, kStrided };

Slab random_slab(Dice& dice, const Model& model, Kind kind) {
  Slab slab(model.extent.size());
  const std::size_t thin = dice.below(model.extent.size());
  for (std::size_t d = 0; d < model.extent.size(); ++d) {
    hsize_t& start = slab.start[d] = dice.below(model.extent[d]);
    if (kind == Kind::kChunks) start -= start % model.chunk[d];
    if (kind == Kind::kRow && d != thin) start = 0;
    const hsize_t room = model.extent[d] - start;
    if (kind == Kind::kBlock) slab.count[d] = dice.between(1, room);
    if (kind == Kind::kChunks) slab.count[d] = std::min(room, model.chunk[d] * dice.between(1, 2));
    if (kind == Kind::kRow && d != thin) slab.count[d] = room;
    if (kind == Kind::kStrided) {
      slab.block[d] = std::min<hsize_t>(room, dice.between(1, 2));
      slab.stride[d] = slab.block[d] + dice.below(4);
      slab.count[d] = 1 + (room - slab.block[d]) / slab.stride[d];
    }
  }
  return slab;
}

void add_slab(Selection& selection, const Slab& slab, const Shape& extent) {
  MUST(H5Sselect_hyperslab(selection.space, selection.indices.empty() ? H5S_SELECT_SET : H5S_SELECT_OR,
                           slab.start.data(), slab.stride.data(), slab.count.data(), slab.block.data()));
  std::vector<std::size_t> indices{0};
  for (std::size_t d = 0; d < extent.size(); ++d) {
    for (const std::size_t outer : std::exchange(indices, {})) {
      for (hsize_t i = 0; i < slab.count[d] * slab.block[d]; ++i) {
        indices.push_back(outer * extent[d] + slab.start[d] + i / slab.block[d] * slab.stride[d] + i % slab.block[d]);
      }
    }
  }
  const std::vector<std::size_t> before = std::exchange(selection.indices, {});
  std::set_union(before.begin(), before.end(), indices.begin(), indices.end(), std::back_inserter(selection.indices));
}

void add_points(Dice& dice, Selection& selection, const Shape& extent) {
  Shape coordinates;
  for (std::size_t left = dice.between(1, 12); left > 0; --left) {
    const std::size_t index = dice.below(volume(extent));
    if (std::count(selection.indices.begin(), selection.indices.end(), index) > 0) continue;
    selection.indices.push_back(index);
    for (const hsize_t coordinate : point_at(index, extent)) coordinates.push_back(coordinate);
  }
  MUST(H5Sselect_elements(selection.space, H5S_SELECT_SET, selection.indices.size(), coordinates.data()));
}

}  // namespace

Selection select_all(const Shape& extent) {
  Selection selection{simple_space(extent), std::vector<std::size_t>(volume(extent))};
  std::iota(selection.indices.begin(), selection.indices.end(), 0);
  return selection;
}

Selection select_in_file(Dice& dice, const Model& model) {
  if (dice.one_in(8)) return select_all(model.extent);
  Selection selection{simple_space(model.extent), {}};
  if (dice.one_in(7)) {
    add_points(dice, selection, model.extent);
    return selection;
  }
  const Kind kind = dice.pick({Kind::kElement, Kind::kBlock, Kind::kChunks, Kind::kRow, Kind::kStrided});
  add_slab(selection, random_slab(dice, model, kind), model.extent);
  if (kind != Kind::kStrided && dice.one_in(6)) add_slab(selection, random_slab(dice, model, kind), model.extent);
  return selection;
}

Selection select_in_memory(Dice& dice, const Selection& in_file) {
  if (dice.one_in(3)) return {Id(H5Scopy(in_file.space)), in_file.indices};
  Slab slab(1);
  slab.count[0] = in_file.indices.size();
  if (!dice.one_in(4)) return select_all(slab.count);
  slab.start[0] = dice.below(3);
  slab.stride[0] = dice.between(1, 2);
  const Shape extent{slab.start[0] + slab.count[0] * slab.stride[0]};
  Selection selection{simple_space(extent), {}};
  add_slab(selection, slab, extent);
  return selection;
}

Bytes to_bytes(const std::vector<int>& values, hid_t type) {
  Bytes bytes(values.size() * std::max(sizeof(int), H5Tget_size(type)));
  std::memcpy(bytes.data(), values.data(), values.size() * sizeof(int));
  MUST(H5Tconvert(H5T_NATIVE_INT, type, values.size(), bytes.data(), nullptr, H5P_DEFAULT));
  bytes.resize(values.size() * H5Tget_size(type));
  return bytes;
}

std::vector<int> to_values(Bytes bytes, hid_t type) {
  std::vector<int> values(bytes.size() / H5Tget_size(type));
  bytes.resize(std::max(bytes.size(), values.size() * sizeof(int)));
  MUST(H5Tconvert(type, H5T_NATIVE_INT, values.size(), bytes.data(), nullptr, H5P_DEFAULT));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(int));
  return values;
}

}  // namespace writer
