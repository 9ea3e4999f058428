// The dirty chunks of one array. Anyone may look; only WriteBehind changes them.
#pragma once

#include <algorithm>
#include <cassert>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/write/dirty_chunk.h"

namespace h5jet::engine {

class DirtyChunks {
 public:
  DirtyChunks() = default;
  DirtyChunks(const DirtyChunks&) = delete;
  DirtyChunks& operator=(const DirtyChunks&) = delete;
  ~DirtyChunks() { assert(chunks_.empty() && jobs_.empty()); }

  [[nodiscard]] bool empty() const { return chunks_.empty(); }
  [[nodiscard]] std::size_t size() const { return chunks_.size(); }
  [[nodiscard]] DirtyChunk* find(cache::ChunkId chunk) const {
    const auto found = chunks_.find(chunk);
    return found == chunks_.end() ? nullptr : found->second.get();
  }

  // The chunk whose commit failed, if any. It must be stored before any other of the array.
  [[nodiscard]] std::optional<cache::ChunkId> failed_write() const { return failed_write_; }

  template <typename Predicate>
  [[nodiscard]] bool all_of(const Predicate& holds) const {
    return std::ranges::all_of(chunks_, [&](const auto& each) { return holds(*each.second); });
  }

 private:
  friend class WriteBehind;

  std::uint64_t serial_ = 0;  // of the array, given at its first write
  std::map<cache::ChunkId, std::unique_ptr<DirtyChunk>> chunks_;
  std::vector<std::uint64_t> jobs_;  // the serial numbers of its encode jobs, oldest first
  std::optional<cache::ChunkId> failed_write_;
  bool retrying_ = false;  // the failed write may be tried once more
};

}  // namespace h5jet::engine
