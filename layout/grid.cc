#include "layout/grid.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace h5jet::layout {
namespace {

// One short of the word, so that shifts stay defined and the highest numbers stay free for other uses.
constexpr unsigned kIdBits = 63;

unsigned bits_for(std::uint64_t extent, std::uint64_t chunk) {
  return extent == 0 ? 0 : static_cast<unsigned>(std::bit_width((extent - 1) / chunk));
}

}  // namespace

std::optional<Grid> Grid::make(std::vector<Axis> axes) {
  if (axes.empty() || axes.size() > kMaxRank) return std::nullopt;
  unsigned used = 0;
  for (Axis& axis : axes) {
    if (axis.chunk == 0 || axis.maxdim < axis.extent) return std::nullopt;
    axis.bits = bits_for(axis.extent, axis.chunk);
    used += axis.bits;
  }
  if (used > kIdBits) return std::nullopt;

  // The spare bits go in turn to the axes that can still grow into them.
  for (unsigned before = kIdBits + 1; used != before;) {
    before = used;
    for (Axis& axis : axes) {
      if (used == kIdBits || axis.bits >= bits_for(axis.maxdim, axis.chunk)) continue;
      ++axis.bits;
      ++used;
    }
  }

  unsigned shift = 0;
  std::uint64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->shift = shift;
    axis->stride = stride;
    shift += axis->bits;
    if (__builtin_mul_overflow(stride, axis->chunk, &stride)) return std::nullopt;
  }
  return Grid(std::move(axes));
}

bool Grid::can_number(const std::uint64_t* extent) const {
  for (int d = 0; d < rank(); ++d) {
    if (bits_for(extent[d], axes_[d].chunk) > axes_[d].bits) return false;
  }
  return true;
}

void Grid::resize(const std::uint64_t* extent) {
  for (int d = 0; d < rank(); ++d) axes_[d].extent = extent[d];
}

Box Grid::box_of(ChunkId id) const {
  Box box;
  box.rank = rank();
  for (int d = 0; d < box.rank; ++d) {
    const Axis& axis = axes_[d];
    box.start[d] = axis.scaled(id) * axis.chunk;
    box.step[d] = 1;
    box.count[d] = std::min(axis.chunk, axis.extent - box.start[d]);
  }
  return box;
}

std::uint64_t Grid::clipped(ChunkId id, std::uint64_t Axis::* bound) const {
  std::uint64_t elements = 1;
  for (const Axis& axis : axes_) elements *= std::min(axis.chunk, axis.*bound - (axis.scaled(id) * axis.chunk));
  return elements;
}

std::uint64_t Grid::chunk_count() const {
  std::uint64_t count = 1;
  for (const Axis& axis : axes_) count *= axis.chunks();
  return count;
}

std::uint64_t Grid::chunk_count_at_maxdims() const {
  std::uint64_t count = 1;
  for (Axis axis : axes_) {
    if (axis.maxdim != UINT64_MAX) axis.extent = axis.maxdim;
    if (__builtin_mul_overflow(count, axis.chunks(), &count)) return UINT64_MAX;
  }
  return count;
}

ChunkId Grid::chunk_in_position(std::uint64_t position) const {
  ChunkId id = 0;
  for (const Axis& axis : std::views::reverse(axes_)) {
    id |= (position % axis.chunks()) << axis.shift;
    position /= axis.chunks();
  }
  return id;
}

std::uint64_t Grid::position_of(ChunkId id) const {
  std::uint64_t position = axes_[0].scaled(id);
  for (int d = 1; d < rank(); ++d) position = (position * axes_[d].chunks()) + axes_[d].scaled(id);
  return position;
}

std::optional<ChunkId> Grid::chunk_at(const std::uint64_t* element) const {
  ChunkId id = 0;
  for (int d = 0; d < rank(); ++d) {
    if (element[d] >= axes_[d].extent) return std::nullopt;
    id |= (element[d] / axes_[d].chunk) << axes_[d].shift;
  }
  return id;
}

}  // namespace h5jet::layout
