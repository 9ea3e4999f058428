// A dataset that h5jet serves: its description, its chunks in the cache, and their storage.
#pragma once

#include <memory>
#include <vector>

#include "connector/io/dataset_storage.h"
#include "connector/io/handovers.h"
#include "layout/roam.h"
#include "layout/walk.h"
#include "record/conversion.h"

namespace h5jet::io {

enum class Direction : std::uint8_t { kRead, kWrite };

using ConversionPtr = std::shared_ptr<const record::Conversion>;

struct Served final : catalog::Contents {
  Served(Engine& owner, catalog::Dataset& dataset, describe::Dataset described, std::uint64_t name);
  Served(const Served&) = delete;
  Served& operator=(const Served&) = delete;
  ~Served() override;

  // Null if h5jet cannot convert exactly.
  ConversionPtr conversion(void* handle, hid_t memory_type, Direction direction);

  // The native connector may have changed the stored chunks.
  void invalidate() noexcept;
  // Due before each use.
  void notice_virtual_writes() noexcept {
    if (std::exchange(virtual_writes_seen_, engine.virtual_writes) != engine.virtual_writes) invalidate();
  }

  // Due before each use too. A call must go native if it is true.
  bool is_left_to_hdf5();
  // The program has closed its last handle.
  void closed() noexcept;

  Engine& engine;
  describe::Dataset description;
  DatasetStorage storage;
  cache::Array array;
  std::optional<Reason> refuses_writes;
  layout::Walk walk;
  layout::Roam roam;
  Handovers handovers;

  // HDF5 answers from a memory of its own, which differs from the file until the dataset is closed: values that a
  // filter unknown to h5jet may have rounded, or the filter mask that a chunk had before a direct write.
  bool left_to_hdf5 = false;
  std::optional<cache::ChunkId> written_directly;  // the last chunk that was, if its earlier mask is not known

 private:
  struct Planned {
    hid_t memory_type;
    Direction direction;
    ConversionPtr conversion;
  };

  std::vector<Planned> planned_;
  std::uint64_t virtual_writes_seen_ = engine.virtual_writes;
  cache::Reservation share_;
  cache::Reservation reservation_;
};

// Null unless the dataset is described and served.
inline std::shared_ptr<Served> served_of(const catalog::Dataset& dataset) {
  return std::static_pointer_cast<Served>(dataset.contents);
}

// The catalog's entry for a dataset pointer, made if need be. Throws if HDF5 cannot identify it.
catalog::Handle& attach(Engine& engine, void* pointer);

// Afterwards the dataset has a refusal or its contents.
void describe_once(Engine& engine, catalog::Dataset& dataset, void* pointer);

}  // namespace h5jet::io
