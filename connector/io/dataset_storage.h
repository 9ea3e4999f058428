// The cache's storage for one dataset, through the native connector.
#pragma once

#include <array>
#include <string>

#include "cache/storage.h"
#include "connector/describe/dataset.h"
#include "connector/io/chunk_table.h"

namespace h5jet::io {

// A failed write leaves HDF5's index pointing at space that it has freed. The only record of the chunk's new place is
// the dataset's memory of its last look-up. So after a failure the dataset is held open, and nothing else of it is
// looked up until that chunk is stored and entered in the index.
class DatasetStorage final : public cache::Storage {
 public:
  DatasetStorage(Engine& engine, catalog::Dataset& dataset, const describe::Dataset& description, std::uint64_t name);
  DatasetStorage(const DatasetStorage&) = delete;
  DatasetStorage& operator=(const DatasetStorage&) = delete;
  ~DatasetStorage() override { let_go(); }

  std::optional<cache::StoredChunk> locate(cache::ChunkId chunk, std::size_t more) override;
  bool fetch(cache::ChunkId chunk, Bytes stored, std::uint32_t& mask) override;
  bool decode(cache::ChunkId chunk, Bytes data) override;
  bool commit(cache::ChunkId chunk, ConstBytes data, ConstBytes encoded, bool unmasked) noexcept override;
  void end_commits() noexcept override;

  [[nodiscard]] bool reuses_holes() const override { return dataset_.file->reuses_holes; }
  std::size_t replaced_size(cache::ChunkId chunk) noexcept override;

  // Stock HDF5 would store the chunks that h5jet has committed later, and so forget the stale filter mask that a
  // program's direct write of `chunk` leaves in its last look-up. This makes it forget too.
  void displace_last_lookup(cache::ChunkId chunk) noexcept;
  // As far as HDF5 remembers. False if that cannot be found out.
  bool skips_no_filter(cache::ChunkId chunk);

  [[nodiscard]] const catalog::Dataset& dataset() const { return dataset_; }

  void forget_addresses() noexcept { table_.drop(); }

  // Due before the last handle closes over dirty chunks, since a dataset opened by its token has no name.
  void remember_name() noexcept;
  // Names the dataset, and why its last commit failed.
  std::string failure();

  // Closes the dataset if a failure has held it open.
  void let_go() noexcept;
  [[nodiscard]] bool holds_dataset() const { return own_handle_ != nullptr; }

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
  void open_own_handle();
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
  void* own_handle_ = nullptr;
  Health health_ = Health::kSound;
  std::array<std::optional<cache::ChunkId>, 2> last_commits_;  // of different chunks, the latest first
  std::string name_;
  std::string cause_;
};

}  // namespace h5jet::io
