// The engine's ChunkIndex for a dataset without filters, whose chunks in the engine are the blocks of a BlockGrid.
#pragma once

#include "connector/dataset/chunked/address_table.h"
#include "connector/dataset/chunked/index_prefetcher.h"
#include "layout/block_grid.h"
#include "layout/plan.h"

namespace h5jet::dataset {

class BlockIndex final : public engine::ChunkIndex {
 public:
  BlockIndex(const NativeChunks& chunks, std::uint64_t stable_id)
      : description_(chunks.description()),
        blocks_(description_.grid, description_.element_size),
        table_(chunks, stable_id),
        prefetcher_(chunks) {}

  [[nodiscard]] const layout::Grid& grid() const { return blocks_.grid(); }

  // Call before a read of `blocks` blocks. False if finding the chunks' addresses would cost more than it saves.
  bool prepare(std::size_t blocks) { return description_.contiguous_offset || table_.prepare(blocks); }
  // False if the cache has evicted them since `prepare`.
  bool has_addresses() { return description_.contiguous_offset || table_.is_resident(); }
  void forget_addresses() noexcept {
    table_.drop();
    prefetcher_.forget();
  }

  // Call before HDF5 reads the blocks of `plan` itself, with a chunk cache of `cache_bytes`.
  void before_native_read(const layout::Plan& plan, std::size_t cache_bytes);

  std::optional<engine::ChunkLocation> locate(layout::ChunkId block, const engine::Upcoming& upcoming) override;
  std::optional<engine::ChunkLocation> locate_for_prefetch(layout::ChunkId block,
                                                           const engine::Upcoming& upcoming) override;

  // Every location has an offset, and there is nothing to decode.
  bool read_stored(layout::ChunkId /*block*/, Bytes /*stored*/, std::uint32_t& /*mask*/) override { return false; }
  bool read_decoded(layout::ChunkId /*block*/, Bytes /*data*/) override { return false; }

 private:
  template <typename FindChunk>
  std::optional<engine::ChunkLocation> locate_with(layout::ChunkId block, const FindChunk& find_chunk) const;

  const describe::Dataset& description_;
  const layout::BlockGrid blocks_;
  AddressTable table_;
  ChunkPrefetcher prefetcher_;
};

}  // namespace h5jet::dataset
