// Where each chunk of a dataset is in its file, from one H5Dchunk_iter, so that workers can read it themselves.
#pragma once

#include <optional>

#include "connector/dataset/chunked/native_chunks.h"
#include "engine/storage/chunk_index.h"

namespace h5jet::dataset {

// Listing the chunks costs time in proportion to all of them, so it waits until enough were looked up singly.
//
// The rows are an entry of the cache, so that the budget can evict the tables of idle datasets like any chunk. Its key
// is in a name space of its own, and so is never met by a read. No lock of the cache is held while an index is called.
class AddressTable {
 public:
  AddressTable(const NativeChunks& chunks, std::uint64_t stable_id);

  // Empty if there is no table, and it is not worth building for this chunk and `more` others.
  std::optional<engine::ChunkLocation> find(layout::ChunkId chunk, std::size_t more);
  // The same for a chunk that the program has not asked for. That builds the table only if listing reads no more nodes
  // of the index than the program has read chunks.
  std::optional<engine::ChunkLocation> find_for_prefetch(layout::ChunkId chunk);

  // For a dataset that is served only with a table. Counts `lookups` towards building it, and says if there is one.
  bool prepare(std::size_t lookups);
  bool is_resident() { return current() != nullptr; }

  // Call whenever a chunk may have moved or the extent has changed.
  void drop() noexcept;

 private:
  struct Row {
    std::uint64_t address;
    std::uint32_t size;  // 0 if it is not allocated
    std::uint32_t mask;
  };

  [[nodiscard]] cache::Cache& cache() const { return chunks_.context().cache(); }
  cache::Pin current();
  engine::ChunkLocation row_of(cache::Entry& table, layout::ChunkId chunk);
  std::optional<H5D_chunk_index_t> index_type();
  bool lists_at_most(std::uint64_t rows);
  bool is_possible();
  cache::Pin build();
  bool agrees_with_hdf5(layout::ChunkId chunk, const Row& row);

  const NativeChunks& chunks_;
  const layout::Grid& grid_;
  const cache::Key key_;
  cache::Epoch epoch_ = 0;     // of the entry, if one was built
  std::uint64_t lookups_ = 0;  // since the table was built or lost
  layout::ChunkId last_lookup_ = 0;
  std::optional<H5D_chunk_index_t> index_type_;
  bool impossible_ = false;
};

}  // namespace h5jet::dataset
