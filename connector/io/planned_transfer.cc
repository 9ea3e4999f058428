#include "connector/io/planned_transfer.h"

#include <algorithm>
#include <array>

#include "codec/shuffle.h"
#include "layout/scatter.h"

namespace h5jet::io {
namespace {

layout::Part part_of(const layout::Plan& plan, std::size_t index, cache::Share share = {}) {
  return {.plan = plan, .index = index, .share = {.index = share.index, .of = share.of}};
}

}  // namespace

cache::Piece PlannedRead::piece(std::size_t index) const {
  const layout::Piece piece = plan_.piece(index);
  const std::uint64_t usable = dataset_.grid.elements_inside_extent(piece.chunk);
  return {.chunk = piece.chunk,
          .bytes = piece.elements * dataset_.element_size,
          .pass_bytes = usable * dataset_.element_size,
          .whole = piece.elements == usable && conversion_.reads_whole_source()};
}

void PlannedRead::copy_out(std::size_t index, cache::Share share, const std::byte* chunk) const {
  layout::scatter(part_of(plan_, index, share), conversion_, chunk, buffer_);
}

void PlannedRead::copy_out_shuffled(std::size_t index, cache::Share share, const std::byte* planes) const {
  const std::size_t size = dataset_.element_size;
  part_of(plan_, index, share).visit([&](const layout::Rows& rows) {
    if (!conversion_.is_identity() || rows.chunk.step != 1 || rows.memory.step != 1) {
      convert_shuffled(rows, planes);
      return;
    }
    codec::unshuffle(planes, dataset_.grid.chunk_elements(), size,
                     {.first = rows.chunk.offset,
                      .length = rows.length,
                      .rows = rows.count,
                      .row_step = rows.chunk.row_step,
                      .out_stride = rows.memory.row_step * size},
                     buffer_ + (rows.memory.offset * size));
  });
}

// Through a tile that stays in the first-level cache.
void PlannedRead::convert_shuffled(const layout::Rows& rows, const std::byte* planes) const {
  std::array<std::byte, cache::Reading::kLargestShuffledElement> tile;
  const std::size_t size = dataset_.element_size;
  const std::size_t target_size = conversion_.target_size();
  const std::uint64_t per_tile = tile.size() / size;
  const bool adjacent = rows.chunk.step == 1;
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    for (std::uint64_t done = 0; done < rows.length; done += per_tile) {
      const std::uint64_t count = std::min(per_tile, rows.length - done);
      codec::unshuffle(planes, dataset_.grid.chunk_elements(), size,
                       {.first = rows.chunk.offset + (row * rows.chunk.row_step) + (done * rows.chunk.step),
                        .length = adjacent ? count : 1,
                        .rows = adjacent ? 1 : count,
                        .row_step = rows.chunk.step,
                        .out_stride = size},
                       tile.data());
      const std::uint64_t target = rows.memory.offset + (row * rows.memory.row_step) + (done * rows.memory.step);
      conversion_.apply(tile.data(), size, buffer_ + (target * target_size), rows.memory.step * target_size, count);
    }
  }
}

std::byte* PlannedRead::destination(std::size_t index) const {
  const std::uint64_t elements = dataset_.grid.chunk_elements();
  if (!conversion_.is_identity() || plan_.piece(index).elements != elements) return nullptr;
  std::byte* start = nullptr;
  part_of(plan_, index).visit([&](const layout::Rows& rows) {
    if (rows.length == elements && rows.memory.step == 1)
      start = buffer_ + (rows.memory.offset * dataset_.element_size);
  });
  return start;
}

// While no chunk at all is allocated, HDF5 clears the members of the buffer that the file lacks, and does not
// convert the default fill value.
bool PlannedRead::can_fill() const {
  return dataset_.missing == describe::Missing::kUntouched ||
         (dataset_.missing == describe::Missing::kFill && conversion_.writes_whole_target() &&
          conversion_.keeps_zeros());
}

void PlannedRead::fill_out(std::size_t index) const {
  if (dataset_.missing == describe::Missing::kUntouched) return;
  layout::scatter_repeated(part_of(plan_, index), conversion_, dataset_.fill.data(), buffer_);
}

// What lies beyond the extent becomes data when the dataset grows, so a writer must cover all up to the limit.
cache::Piece PlannedWrite::piece(std::size_t index) const {
  const layout::Piece piece = plan_.piece(index);
  const std::uint64_t usable = dataset_.grid.elements_inside_limit(piece.chunk);
  return {.chunk = piece.chunk,
          .bytes = piece.elements * dataset_.element_size,
          .pass_bytes = usable * dataset_.element_size,
          .whole = piece.elements == usable && !may_repeat_ && conversion_.writes_whole_target()};
}

// Of two values for one element the later must win, so one thread takes all of such a piece.
void PlannedWrite::copy_in(std::size_t index, cache::Share share, std::byte* chunk) const {
  if (may_repeat_ && share.index > 0) return;
  layout::gather(part_of(plan_, index, may_repeat_ ? cache::Share{} : share), conversion_, buffer_, chunk);
}

}  // namespace h5jet::io
