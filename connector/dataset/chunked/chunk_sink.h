// The engine's ChunkSink for a chunked dataset: H5Dwrite_chunk where that is safe, and otherwise H5Dwrite.
//
// HDF5 remembers the last chunk that it looked up in a dataset's index, with its address, size and filter mask. Two
// things here depend on that last look-up:
//
// - A direct write keeps the old filter mask, in the index or in the last look-up. So it is used only over a clear
// mask.
// - A failed write leaves the index pointing at space that it has freed, and the last look-up is the only record of the
//   chunk's new place. So nothing else of the dataset is looked up until that chunk is stored and entered in the index.
//   Under SWMR nothing is freed, so the index stays sound, and the last look-up is dropped instead.
#pragma once

#include <array>
#include <string>

#include "connector/dataset/chunked/chunk_index.h"
#include "engine/storage/chunk_sink.h"

namespace h5jet::dataset {

class Hdf5ChunkSink final : public engine::ChunkSink {
 public:
  Hdf5ChunkSink(const NativeChunks& chunks, Hdf5ChunkIndex& index) : chunks_(chunks), index_(index) {}

  bool commit(layout::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool replaces_clear_mask) noexcept override;
  bool has_room(std::size_t waiting_bytes) noexcept override;
  [[nodiscard]] std::uint64_t file_id() const noexcept override { return chunks_.file().number; }
  [[nodiscard]] bool reuses_holes() const noexcept override { return chunks_.file().reuses_holes; }
  std::size_t replaced_size(layout::ChunkId chunk) noexcept override;

  // As `has_room` last found it.
  [[nodiscard]] bool room_is_known() const { return room_is_known_; }

  // Writes a chunk as the program would have without h5jet, so that it waits in HDF5's own cache.
  bool leave_in_hdf5_cache(layout::ChunkId chunk, ConstBytes data) noexcept;
  // Whether it reaches past the extent, and the file has a version of it.
  bool is_stored_edge(layout::ChunkId chunk) noexcept;

  // A program's direct write of `chunk` leaves a stale filter mask in the last look-up. Stock HDF5 would displace it by
  // storing other chunks later, but h5jet has committed those already. So this looks one of them up.
  void displace_last_lookup(layout::ChunkId chunk) noexcept;
  // As far as HDF5 remembers. False if that cannot be found out.
  bool has_clear_mask(layout::ChunkId chunk);

  // Names the dataset, and why its last commit failed.
  [[nodiscard]] std::string failure() const;

 private:
  enum class Health : std::uint8_t {
    kSound,
    kUnindexed,  // a chunk may have a new place that the index lacks
    kBeyondRepair,
  };

  // What HDF5 knows of a stored chunk.
  struct Record {
    std::size_t size = 0;
    std::optional<std::uint32_t> mask;  // empty if there is no room to read the chunk
  };

  bool store(layout::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool replaces_clear_mask);
  std::optional<Record> look_up(layout::ChunkId chunk);
  bool enter_in_index(layout::ChunkId chunk);
  bool forget_unindexed_place(layout::ChunkId chunk);
  void keep_cause() noexcept;

  const NativeChunks& chunks_;
  Hdf5ChunkIndex& index_;
  Health health_ = Health::kSound;
  bool room_is_known_ = true;
  std::array<std::optional<layout::ChunkId>, 2> last_commits_;  // of different chunks, the latest first
  std::string cause_;
};

}  // namespace h5jet::dataset
