// A dataset that h5jet serves: its description, its chunks in the cache, and their storage.
#pragma once

#include <memory>
#include <vector>

#include "connector/io/dataset_storage.h"
#include "connector/io/freshness.h"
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
  // Another process may have. Prefetching goes on, and what it brings is checked like the rest.
  void notice(FileWatch::Change change) noexcept;
  // Due before each use.
  void notice_virtual_writes() noexcept {
    if (std::exchange(virtual_writes_seen_, engine.virtual_writes) != engine.virtual_writes) invalidate();
  }

  // Due before each use too. The call must go native if it gives a reason.
  std::optional<Reason> why_left_to_hdf5();
  // The program has closed its last handle.
  void closed() noexcept;

  Engine& engine;
  describe::Dataset description;
  DatasetStorage storage;
  cache::Array array;
  std::optional<Reason> refuses_writes;
  Freshness freshness;
  bool hdf5_has_dirty_chunks = false;  // perhaps, in its own cache, since a native write
  std::size_t stock_cache_bytes = 0;   // what HDF5 would cache of the dataset, as it is open now
  layout::Walk walk;
  std::optional<std::uint64_t> last_walk_step;  // by `Engine::reads`, while it is one of the walkers
  layout::Roam roam;
  Handovers handovers;

  // HDF5 answers from a memory of its own, which differs from the file until the dataset is closed: values that a
  // filter unknown to h5jet may have rounded, the filter mask that a chunk had before a direct write, or chunks for
  // which the disk may have no room.
  std::optional<Reason> left_to_hdf5;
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
// A dataset that `is_new` may have the token of a deleted one.
catalog::Handle& attach(Engine& engine, void* pointer, bool is_new = false);

// Afterwards the dataset has a refusal or its contents, which are no older than its handles.
void describe_once(Engine& engine, catalog::Dataset& dataset, void* pointer);

}  // namespace h5jet::io
