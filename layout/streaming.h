// Non-temporal stores, for buffers too large for the processor's caches. An ordinary store first fetches the cache line
// that it overwrites, which doubles the memory traffic.
#pragma once

#include <cstddef>
#include <functional>

#include "layout/plan.h"

namespace h5jet::layout {

// A read of this much would push its first bytes out of the caches before it ends.
inline constexpr std::size_t kLeastStreamedBytes = std::size_t{32} << 20U;

// Sets every byte of the elements that the rows place in `memory`.
using RowsWriter = std::function<void(const Rows& rows, std::byte* memory)>;

// Has the same result as `write(rows, memory)`, for elements of `element_size` bytes.
void stream_rows(const Rows& rows, std::size_t element_size, std::byte* memory, const RowsWriter& write);

}  // namespace h5jet::layout
