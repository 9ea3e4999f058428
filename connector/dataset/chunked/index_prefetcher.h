// On slow storage, starts crawls of one dataset's chunk index, so that HDF5 finds its nodes in the page cache.
#pragma once

#include <vector>

#include "connector/dataset/chunked/native_chunks.h"
#include "engine/prefetch/crawl.h"
#include "engine/storage/chunk_index.h"

namespace h5jet::dataset {

// Call before H5Dchunk_iter.
void prefetch_whole_index(const NativeChunks& chunks);

// For chunks that HDF5 will look up and read one by one: fetches them, and the nodes that lead to them.
class ChunkPrefetcher {
 public:
  explicit ChunkPrefetcher(const NativeChunks& chunks) : chunks_(chunks) {}

  // The program's call is about to look `chunk` up.
  void before_lookup(layout::ChunkId chunk, const engine::Upcoming& upcoming);
  // The program will probably ask for `chunk` in a later call.
  void expect(layout::ChunkId chunk, const engine::Upcoming& upcoming);
  // Call whenever a chunk may have moved.
  void forget() noexcept { fetched_.clear(); }

 private:
  [[nodiscard]] bool was_fetched(layout::ChunkId chunk) const;
  bool source_is_slow();
  void fetch(layout::ChunkId first, const engine::Upcoming& upcoming, engine::Priority priority);

  const NativeChunks& chunks_;
  std::vector<layout::ChunkId> fetched_;  // the latest, oldest first
  bool probed_ = false;
};

}  // namespace h5jet::dataset
