// The cache's storage for one dataset, through the native connector.
#pragma once

#include <array>
#include <string>

#include "cache/storage.h"
#include "connector/describe/dataset.h"
#include "connector/io/chunk_table.h"

namespace h5jet::io {

// A failed write leaves HDF5's index pointing at space that it has freed. The only record of the chunk's new place is
// the dataset's memory of its last look-up. So after a failure nothing else of the dataset is
// looked up until that chunk is stored and entered in the index.
class DatasetStorage final : public cache::Storage {
 public:
  DatasetStorage(Engine& engine, catalog::Dataset& dataset, const describe::Dataset& description, std::uint64_t name);

  std::optional<cache::StoredChunk> locate(cache::ChunkId chunk, std::size_t more) override;
  std::optional<cache::StoredChunk> locate_for_prefetch(cache::ChunkId chunk) override;
  bool fetch(cache::ChunkId chunk, Bytes stored, std::uint32_t& mask) override;
  bool decode(cache::ChunkId chunk, Bytes data) override;
  bool commit(cache::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool unmasked) noexcept override;
  bool has_room(std::size_t waiting_bytes) noexcept override;
  // Writes a chunk as the program would have without h5jet, so that it waits in HDF5's own cache.
  bool leave_in_hdf5_cache(cache::ChunkId chunk, ConstBytes data) noexcept;
  [[nodiscard]] std::uint64_t chunks_fetched() const { return chunks_fetched_; }
  // As `has_room` last found it.
  [[nodiscard]] bool room_is_known() const { return room_is_known_; }

  [[nodiscard]] bool reuses_holes() const override { return dataset_.file->reuses_holes; }
  std::size_t replaced_size(cache::ChunkId chunk) noexcept override;

  // Stock HDF5 would store the chunks that h5jet has committed later, and so forget the stale filter mask that a
  // program's direct write of `chunk` leaves in its last look-up. This makes it forget too.
  void displace_last_lookup(cache::ChunkId chunk) noexcept;
  // As far as HDF5 remembers. False if that cannot be found out.
  bool skips_no_filter(cache::ChunkId chunk);

  [[nodiscard]] const catalog::Dataset& dataset() const { return dataset_; }

  void forget_addresses() noexcept { table_.drop(); }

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

  [[nodiscard]] host::NativeDataset native() const;
  [[nodiscard]] std::optional<cache::StoredChunk> with_true_mask(cache::ChunkId chunk,
                                                                 std::optional<cache::StoredChunk> stored) const;
  [[nodiscard]] bool is_unfiltered(cache::ChunkId chunk) const;
  bool transfer(const layout::Box& box, void* read_into, const void* write_from) const;
  bool store(const layout::Box& box, ConstBytes data, ConstBytes encoded, bool unmasked);
  std::optional<Record> look_up(const layout::Box& box);
  bool enter_in_index(const layout::Box& box);
  void keep_cause() noexcept;

  Engine& engine_;
  catalog::Dataset& dataset_;
  const describe::Dataset& description_;
  ChunkTable table_;
  std::optional<std::pair<cache::ChunkId, std::size_t>> just_located_;  // with its size, until a fetch or commit
  std::uint64_t chunks_fetched_ = 0;
  bool room_is_known_ = true;
  Health health_ = Health::kSound;
  std::array<std::optional<cache::ChunkId>, 2> last_commits_;  // of different chunks, the latest first
  std::string cause_;
};

// Whether the file of an open dataset has room for `wanted` more bytes, of which `added` are new since the last call.
DiskRoom::Verdict room_in(const host::NativeDataset& dataset, catalog::File& file, std::uint64_t wanted,
                          std::uint64_t added) noexcept;

}  // namespace h5jet::io
