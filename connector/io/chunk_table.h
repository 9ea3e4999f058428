// Where each chunk of a dataset is in its file, so that workers can read it themselves.
#pragma once

#include <optional>

#include "cache/storage.h"
#include "connector/io/engine.h"
#include "layout/grid.h"

namespace h5jet::io {

// Listing the chunks costs time in proportion to all of them, so it waits until enough were asked for singly. The
// rows live in the cache, as one more entry under the budget.
class ChunkTable {
 public:
  ChunkTable(Engine& engine, catalog::File& file, const layout::Grid& grid, std::uint64_t name);

  // Empty if there is no table, and it is not worth building for this chunk and `more` others.
  std::optional<cache::StoredChunk> find(const host::NativeDataset& dataset, layout::ChunkId chunk, std::size_t more);
  // The same for a chunk that the program has not asked for. That builds the table only if listing reads no more
  // nodes of the index than the program has read chunks.
  std::optional<cache::StoredChunk> find_for_prefetch(const host::NativeDataset& dataset, layout::ChunkId chunk);

  // Due whenever a chunk may have moved or the extent has changed.
  void drop() noexcept;

 private:
  struct Row {
    std::uint64_t address;
    std::uint32_t size;  // 0 if it is not allocated
    std::uint32_t mask;
  };

  std::optional<H5D_chunk_index_t> index_of(const host::NativeDataset& dataset);
  cache::Pin current();
  cache::StoredChunk row_of(cache::Entry& table, layout::ChunkId chunk);
  bool lists_at_most(const host::NativeDataset& dataset, std::uint64_t rows);
  bool is_possible(const host::NativeDataset& dataset);
  cache::Pin build(const host::NativeDataset& dataset);
  bool agrees_with_hdf5(const host::NativeDataset& dataset, layout::ChunkId chunk, const Row& row);

  Engine& engine_;
  catalog::File& file_;
  const layout::Grid& grid_;
  cache::Key key_;
  std::uint64_t epoch_ = 0;  // of the entry, if one was built
  std::uint64_t asked_ = 0;  // since the table was built or lost
  layout::ChunkId last_asked_ = 0;
  std::optional<H5D_chunk_index_t> index_;
  bool impossible_ = false;
};

}  // namespace h5jet::io
