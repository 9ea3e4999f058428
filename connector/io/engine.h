// All that h5jet keeps for one HDF5 library, from its first file open until it closes.
#pragma once

#include <cstdint>
#include <stdexcept>

#include "cache/fork_gate.h"
#include "cache/process_cache.h"
#include "cache/write_behind.h"
#include "connector/catalog/catalog.h"
#include "connector/catalog/known_types.h"
#include "connector/describe/filter_probe.h"
#include "connector/host/library.h"

namespace h5jet::io {

struct Served;

// Fails the program's call, with this message on HDF5's error stack.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "h5jet ran out of memory" : error.what();
}

struct Engine {
  explicit Engine(const host::Library& host) : library(host), write_behind(cache::process_cache()) {}

  [[nodiscard]] cache::Cache& cache() const { return write_behind.cache(); }
  [[nodiscard]] host::NativeDataset native(void* dataset) const { return {.library = library, .pointer = dataset}; }
  [[nodiscard]] host::Object object(void* pointer, H5I_type_t type) const {
    return {.library = library, .pointer = pointer, .type = type};
  }

  const host::Library& library;
  cache::WriteBehind write_behind;
  catalog::KnownTypes types;
  describe::FilterProbe filters{library.h5};
  catalog::Catalog catalog;  // after what its datasets use

  std::vector<void*> refused_closes;           // datasets whose identifiers HDF5 may have dropped all the same
  std::vector<std::weak_ptr<Served>> walkers;  // datasets that have prefetched along a stride
  std::uint64_t reads = 0;                     // of boxes, as a clock for those
  std::uint64_t virtual_writes = 0;            // each may have changed any dataset, which finds out at its next use
  std::uint32_t fork_generation = cache::fork_generation();
  bool sees_native_connector = false;  // calls through the native connector pass the barriers too
  bool saw_mpi_file = false;
  bool closing = false;  // the library is shutting down, so no later call can report an error
};

}  // namespace h5jet::io
