#include "layout/streaming.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace h5jet::layout {

#ifdef __SSE2__
namespace {

constexpr std::size_t kTileBytes = 8 * kKiB;
constexpr std::size_t kShortestRow = 4 * kCacheLine;
constexpr int kSecondLevel = 2;  // prefetching to L1 would compete with the stores for its fill buffers

// Only whole lines can bypass the cache.
void stream(std::byte* to, const std::byte* from, std::size_t size) {
  std::size_t at = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
  std::memcpy(to, from, at);
  for (const std::size_t end = at + ((size - at) / kCacheLine * kCacheLine); at < end; at += sizeof(__m128i)) {
    // NOLINTNEXTLINE(portability-simd-intrinsics)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at), _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
  std::memcpy(to + at, from + at, size - at);
}

// The same elements with no gaps in memory, as one row if the chunk has none between its rows either.
Rows packed(Rows rows) {
  if (rows.chunk.row_step == rows.length * rows.chunk.step) rows.length *= std::exchange(rows.count, 1);
  rows.memory = {.offset = 0, .step = 1, .row_step = rows.length};
  return rows;
}

// `rows` fit in a tile.
void stream_tile(const Rows& rows, std::size_t element_size, std::byte* memory, const RowsWriter& write) {
  alignas(kCacheLine) std::array<std::byte, kTileBytes> tile;
  const std::size_t row_bytes = rows.length * element_size;
  const std::size_t stride = rows.memory.row_step * element_size;
  std::byte* first = memory + (rows.memory.offset * element_size);
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    __builtin_prefetch(first + (row * stride), 0, kSecondLevel);
    __builtin_prefetch(first + (row * stride) + row_bytes - 1, 0, kSecondLevel);
  }
  write(packed(rows), tile.data());
  for (std::uint64_t row = 0; row < rows.count; ++row)
    stream(first + (row * stride), &tile[row * row_bytes], row_bytes);
}

}  // namespace

void stream_rows(const Rows& rows, std::size_t element_size, std::byte* memory, const RowsWriter& write) {
  if (rows.memory.step != 1 || rows.length * element_size < kShortestRow || element_size > kTileBytes) {
    write(rows, memory);
    return;
  }
  const std::uint64_t length = std::min<std::uint64_t>(rows.length, kTileBytes / element_size);
  const std::uint64_t count = kTileBytes / element_size / length;
  for (std::uint64_t row = 0; row < rows.count; row += count) {
    for (std::uint64_t done = 0; done < rows.length; done += length) {
      Rows part = rows;
      part.length = std::min(length, rows.length - done);
      part.count = std::min(count, rows.count - row);
      part.chunk.offset += (row * rows.chunk.row_step) + (done * rows.chunk.step);
      part.memory.offset += (row * rows.memory.row_step) + done;
      stream_tile(part, element_size, memory, write);
    }
  }
  // A release fence does not order non-temporal stores.
  _mm_sfence();  // NOLINT(portability-simd-intrinsics)
}
#else
// Other processors detect whole-line overwrites in hardware, so ordinary stores suffice.
void stream_rows(const Rows& rows, std::size_t, std::byte* memory, const RowsWriter& write) { write(rows, memory); }
#endif

}  // namespace h5jet::layout
