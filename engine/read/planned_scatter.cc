#include "engine/read/planned_scatter.h"

#include <algorithm>
#include <array>

#include "codec/shuffle.h"
#include "layout/scatter.h"
#include "layout/streaming.h"
#include "layout/tiles.h"

namespace h5jet::engine {

PlannedScatter::PlannedScatter(const layout::Grid& grid, const Format& format, const layout::Plan& plan,
                               const record::Conversion& conversion, void* buffer, std::uint64_t elements)
    : grid_(grid),
      format_(format),
      plan_(plan),
      conversion_(conversion),
      buffer_(static_cast<std::byte*>(buffer)),
      streams_(elements * conversion.target_size() >= layout::kLeastStreamedBytes && conversion.writes_whole_target()) {
}

Piece PlannedScatter::piece(std::size_t index) const {
  const layout::Piece piece = plan_.piece(index);
  const std::uint64_t readable = grid_.elements_inside_extent(piece.chunk);
  return {.chunk = piece.chunk,
          .bytes = piece.elements * format_.element_size,
          .pass_bytes = readable * format_.element_size,
          .whole = piece.elements == readable && conversion_.reads_whole_source()};
}

bool PlannedScatter::has_short_rows(const layout::Stack& stack) const {
  return layout::has_short_rows(stack, std::max(conversion_.source_size(), conversion_.target_size()));
}

template <typename WriteShort, typename Write>
void PlannedScatter::write_piece(std::size_t index, Share share, const WriteShort& write_short,
                                 const Write& write) const {
  layout::Part{plan_, index, share}.visit_stacks([&](const layout::Stack& stack) {
    if (has_short_rows(stack)) {
      write_short(stack);
      return;
    }
    stack.for_each_layer([&](const layout::Rows& rows) {
      streams_ ? layout::stream_rows(rows, conversion_.target_size(), buffer_, std::cref(write)) : write(rows, buffer_);
    });
  });
}

void PlannedScatter::copy(std::size_t index, Share share, std::byte* chunk) const {
  write_piece(
      index, share, [&](const layout::Stack& stack) { layout::scatter(stack, conversion_, chunk, buffer_); },
      [&](const layout::Rows& rows, std::byte* memory) { layout::scatter(rows, conversion_, chunk, memory); });
}

void PlannedScatter::copy_shuffled(std::size_t index, Share share, const std::byte* planes) const {
  const std::size_t size = format_.element_size;
  const auto write_short = [&](const layout::Stack& stack) {
    layout::for_each_tile(stack, size, [&](const layout::Stack& tile) { copy_shuffled_tile(tile, planes); });
  };
  write_piece(index, share, write_short, [&](const layout::Rows& rows, std::byte* memory) {
    if (!conversion_.is_identity() || rows.chunk.step != 1 || rows.memory.step != 1) {
      convert_shuffled(rows, planes, memory);
      return;
    }
    codec::unshuffle(planes, grid_.chunk_elements(), size,
                     {.first = rows.chunk.offset,
                      .length = rows.length,
                      .rows = rows.count,
                      .row_step = rows.chunk.row_step,
                      .out_stride = rows.memory.row_step * size},
                     memory + (rows.memory.offset * size));
  });
}

void PlannedScatter::copy_shuffled_tile(const layout::Stack& stack, const std::byte* planes) const {
  alignas(kCacheLine) layout::Tile tile;
  const std::size_t size = format_.element_size;
  std::byte* next = tile.data();
  const auto append = [&](std::uint64_t first, std::uint64_t length, std::uint64_t count, std::uint64_t step) {
    codec::unshuffle(planes, grid_.chunk_elements(), size,
                     {.first = first, .length = length, .rows = count, .row_step = step, .out_stride = length * size},
                     next);
    next += length * count * size;
  };
  if (layout::is_packed_in_chunk(stack)) {
    append(stack.rows.chunk.offset, stack.elements(), 1, 0);
  } else {
    stack.for_each_layer([&](const layout::Rows& rows) {
      const layout::Placement& from = rows.chunk;
      if (from.step == 1) {
        append(from.offset, rows.length, rows.count, from.row_step);
        return;
      }
      for (std::uint64_t row = 0; row < rows.count; ++row)
        append(from.offset + (row * from.row_step), 1, rows.length, from.step);
    });
  }
  layout::scatter(layout::with_packed_chunk(stack), conversion_, tile.data(), buffer_);
}

// Through a tile that stays in the first-level cache.
void PlannedScatter::convert_shuffled(const layout::Rows& rows, const std::byte* planes, std::byte* memory) const {
  std::array<std::byte, kLargestShuffledElement> tile;
  const std::size_t size = format_.element_size;
  const std::size_t target_size = conversion_.target_size();
  const std::uint64_t per_tile = tile.size() / size;
  const bool adjacent = rows.chunk.step == 1;
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    for (std::uint64_t done = 0; done < rows.length; done += per_tile) {
      const std::uint64_t count = std::min(per_tile, rows.length - done);
      codec::unshuffle(planes, grid_.chunk_elements(), size,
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

std::byte* PlannedScatter::destination(std::size_t index) const {
  const std::uint64_t elements = grid_.chunk_elements();
  if (!conversion_.is_identity() || plan_.piece(index).elements != elements) return nullptr;
  std::byte* start = nullptr;
  layout::Part{plan_, index}.visit([&](const layout::Rows& rows) {
    if (rows.length == elements && rows.memory.step == 1) start = buffer_ + (rows.memory.offset * format_.element_size);
  });
  return start;
}

ByteRange PlannedScatter::span(std::size_t index) const {
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;
  layout::Part{plan_, index}.visit([&](const layout::Rows& rows) {
    const layout::Placement& place = rows.chunk;
    first = std::min(first, place.offset);
    last = std::max(last, place.offset + ((rows.count - 1) * place.row_step) + ((rows.length - 1) * place.step));
  });
  return {.offset = first * format_.element_size, .size = (last - first + 1) * format_.element_size};
}

std::size_t PlannedScatter::interleaved_pieces() const {
  return plan_.interleaved_pieces(4 * kCacheLine / conversion_.target_size());
}

// While no chunk at all is allocated, HDF5 clears the members of the buffer that the file lacks, and does not
// convert the default fill value.
bool PlannedScatter::can_fill() const {
  return format_.missing == Missing::kUntouched ||
         (format_.missing == Missing::kFill && conversion_.writes_whole_target() && conversion_.keeps_zeros());
}

void PlannedScatter::fill(std::size_t index) const {
  if (format_.missing == Missing::kUntouched) return;
  layout::scatter_repeated(layout::Part{plan_, index}, conversion_, format_.fill.data(), buffer_);
}

}  // namespace h5jet::engine
