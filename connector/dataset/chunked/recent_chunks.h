// The chunks that stock HDF5 would have in its own cache, and so would not read again however the file has changed.
// It knows only the latest: when one more would not fit, it starts afresh.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "layout/plan.h"

namespace h5jet::dataset {

class RecentChunks {
 public:
  // Notes a call's chunks, and says whether all were there already. HDF5's cache has room for `capacity`.
  bool touch(const layout::Plan& plan, std::uint64_t capacity) {
    const std::uint64_t most = std::min(capacity, kMostChunks);
    if (plan.size() > most) {
      clear();
      return false;
    }
    const std::size_t before = sorted_.size();
    add(plan);
    if (sorted_.size() <= most) return sorted_.size() == before;
    clear();
    add(plan);
    return false;
  }

  void clear() noexcept { sorted_.clear(); }

 private:
  // Well below the 521 slots of HDF5's hash table, in which a collision also evicts a chunk.
  static constexpr std::uint64_t kMostChunks = 128;

  void add(const layout::Plan& plan) {
    for (std::size_t i = 0; i < plan.size(); ++i) {
      const layout::ChunkId chunk = plan.piece(i).chunk;
      const auto place = std::ranges::lower_bound(sorted_, chunk);
      if (place == sorted_.end() || *place != chunk) sorted_.insert(place, chunk);
    }
  }

  std::vector<layout::ChunkId> sorted_;
};

}  // namespace h5jet::dataset
