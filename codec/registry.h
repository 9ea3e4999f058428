// The filters that h5jet implements.
#pragma once

#include "codec/filter.h"

// Each name has a file in filters/ that defines make_NAME.
#define H5JET_FILTERS(X) \
  X(1, deflate)          \
  X(2, shuffle)          \
  X(4, szip)             \
  X(32000, lzf)          \
  X(32001, blosc)        \
  X(32004, lz4)          \
  X(32008, bitshuffle)   \
  X(32015, zstd)         \
  X(32026, blosc2)

namespace h5jet::codec {

// The pipeline treats these two specially. Fletcher32 only appends to its input, so it needs no Filter.
inline constexpr unsigned kShuffleId = 2;
inline constexpr unsigned kFletcher32Id = 3;

inline constexpr unsigned kZstdId = 32015;

// HDF5 keeps the ids below this for its own filters, and lets no program register or unregister one.
inline constexpr unsigned kBuiltInIds = 256;
constexpr bool is_built_in(unsigned id) noexcept { return id < kBuiltInIds; }

#define H5JET_DECLARE_FILTER(id, name) std::unique_ptr<Filter> make_##name(Parameters parameters);
H5JET_FILTERS(H5JET_DECLARE_FILTER)
#undef H5JET_DECLARE_FILTER

}  // namespace h5jet::codec
