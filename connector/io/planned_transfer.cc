#include "connector/io/planned_transfer.h"

#include <algorithm>
#include <array>

#include "codec/shuffle.h"
#include "layout/scatter.h"
#include "layout/streaming.h"

namespace h5jet::io {
namespace {

layout::Part part_of(const layout::Plan& plan, std::size_t index, cache::Share share = {}) {
  return {.plan = plan, .index = index, .share = {.index = share.index, .of = share.of}};
}

cache::Piece in_bytes(const layout::Piece& piece, std::uint64_t usable, std::size_t element_size, bool all_bytes) {
  return {.chunk = piece.chunk,
          .bytes = piece.elements * element_size,
          .pass_bytes = usable * element_size,
          .whole = piece.elements == usable && all_bytes};
}

}  // namespace

PlannedRead::PlannedRead(const describe::Dataset& dataset, const layout::Plan& plan,
                         const record::Conversion& conversion, void* buffer, std::uint64_t elements)
    : dataset_(dataset),
      plan_(plan),
      conversion_(conversion),
      buffer_(static_cast<std::byte*>(buffer)),
      streams_(elements * conversion.target_size() >= layout::kLeastStreamedBytes && conversion.writes_whole_target()) {
}

cache::Piece PlannedRead::piece(std::size_t index) const {
  const layout::Piece piece = plan_.piece(index);
  return in_bytes(piece, dataset_.grid.elements_inside_extent(piece.chunk), dataset_.element_size,
                  conversion_.reads_whole_source());
}

template <typename Write>
void PlannedRead::write_piece(std::size_t index, cache::Share share, const Write& write) const {
  part_of(plan_, index, share).visit([&](const layout::Rows& rows) {
    streams_ ? layout::stream_rows(rows, conversion_.target_size(), buffer_, std::cref(write)) : write(rows, buffer_);
  });
}

void PlannedRead::copy_out(std::size_t index, cache::Share share, const std::byte* chunk) const {
  write_piece(index, share,
              [&](const layout::Rows& rows, std::byte* memory) { layout::scatter(rows, conversion_, chunk, memory); });
}

void PlannedRead::copy_out_shuffled(std::size_t index, cache::Share share, const std::byte* planes) const {
  const std::size_t size = dataset_.element_size;
  write_piece(index, share, [&](const layout::Rows& rows, std::byte* memory) {
    if (!conversion_.is_identity() || rows.chunk.step != 1 || rows.memory.step != 1) {
      convert_shuffled(rows, planes, memory);
      return;
    }
    codec::unshuffle(planes, dataset_.grid.chunk_elements(), size,
                     {.first = rows.chunk.offset,
                      .length = rows.length,
                      .rows = rows.count,
                      .row_step = rows.chunk.row_step,
                      .out_stride = rows.memory.row_step * size},
                     memory + (rows.memory.offset * size));
  });
}

// Through a tile that stays in the first-level cache.
void PlannedRead::convert_shuffled(const layout::Rows& rows, const std::byte* planes, std::byte* memory) const {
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
      conversion_.apply(tile.data(), size, memory + (target * target_size), rows.memory.step * target_size, count);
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
  return in_bytes(piece, dataset_.grid.elements_inside_limit(piece.chunk), dataset_.element_size,
                  !may_repeat_ && conversion_.writes_whole_target());
}

// Of two values for one element the later must win, so one thread takes all of such a piece.
void PlannedWrite::copy_in(std::size_t index, cache::Share share, std::byte* chunk) const {
  if (may_repeat_ && share.index > 0) return;
  layout::gather(part_of(plan_, index, may_repeat_ ? cache::Share{} : share), conversion_, buffer_, chunk);
}

}  // namespace h5jet::io
