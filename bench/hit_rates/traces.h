// Generated sequences of chunk reads. They are the same on every machine.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace h5jet::bench {

inline constexpr std::size_t kChunkBytes = kMiB;

struct Access {
  std::size_t chunk = 0;
  std::size_t used_bytes = kChunkBytes;
};

struct Trace {
  std::string name;
  std::vector<Access> accesses;
  bool is_loop = false;
};

// Traces for a cache that holds `budget` chunks.
std::vector<Trace> make_traces(std::size_t budget);

}  // namespace h5jet::bench
