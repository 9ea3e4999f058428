// The engine's ChunkIndex for a chunked dataset: HDF5's own index, or a table of its addresses.
//
// A SWMR reader gets no table. HDF5 keeps each block of the index as it first read it until the next refresh, so after
// a listing it would miss chunks that stock HDF5 finds when it comes to their block later.
#pragma once

#include "connector/dataset/chunked/address_table.h"
#include "connector/dataset/chunked/index_prefetcher.h"

namespace h5jet::dataset {

class Hdf5ChunkIndex final : public engine::ChunkIndex {
 public:
  Hdf5ChunkIndex(const NativeChunks& chunks, std::uint64_t stable_id) : chunks_(chunks), table_(chunks, stable_id) {}

  std::optional<engine::ChunkLocation> locate(layout::ChunkId chunk, const engine::Upcoming& upcoming) override;
  std::optional<engine::ChunkLocation> locate_for_prefetch(layout::ChunkId chunk,
                                                           const engine::Upcoming& upcoming) override;
  bool read_stored(layout::ChunkId chunk, Bytes stored, std::uint32_t& mask) override;
  bool read_decoded(layout::ChunkId chunk, Bytes data) override;

  // Call whenever a chunk may have moved or the extent has changed.
  void forget_addresses() noexcept;

  // While it is suspended, every look-up fails. The sink needs that after a failed write.
  void set_suspended(bool suspended) noexcept { suspended_ = suspended; }

  // How many chunks were read for calls, or located to be read.
  [[nodiscard]] std::uint64_t chunks_read() const { return chunks_read_; }

 private:
  [[nodiscard]] std::uint32_t true_mask(layout::ChunkId chunk, std::uint32_t stored_mask) const;
  [[nodiscard]] bool is_swmr_reader() const { return chunks_.swmr() == describe::Swmr::kReader; }
  bool read_growing(layout::ChunkId chunk, Bytes stored, std::uint32_t& mask) const;

  const NativeChunks& chunks_;
  AddressTable table_;
  ChunkPrefetcher prefetcher_{chunks_};                                  // for the chunks that get no table
  std::optional<std::pair<layout::ChunkId, std::size_t>> just_located_;  // with its size, until it is read or may move
  std::uint64_t chunks_read_ = 0;
  bool suspended_ = false;
};

}  // namespace h5jet::dataset
