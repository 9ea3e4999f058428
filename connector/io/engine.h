// All that h5jet keeps for one HDF5 library, from its first file open until it closes.
#pragma once

#include <cstdint>
#include <stdexcept>

#include "cache/fork_gate.h"
#include "cache/write_behind.h"
#include "connector/catalog/catalog.h"
#include "connector/catalog/known_types.h"
#include "connector/describe/filter_probe.h"
#include "connector/host/library.h"
#include "connector/io/past_roams.h"

namespace h5jet::io {

// One for the whole process. Never destroyed, since HDF5 closes its files after static destructors have run.
cache::Cache& process_cache();

// Fails the program's call, with this message on HDF5's error stack.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "h5jet ran out of memory" : error.what();
}

struct Engine {
  explicit Engine(const host::Library& host) : library(host), cache(process_cache()), write_behind(cache) {}

  [[nodiscard]] host::NativeDataset native(void* dataset) const { return {.library = library, .pointer = dataset}; }
  [[nodiscard]] host::Object object(void* pointer, H5I_type_t type) const {
    return {.library = library, .pointer = pointer, .type = type};
  }

  const host::Library& library;
  cache::Cache& cache;
  cache::WriteBehind write_behind;
  catalog::KnownTypes types;
  describe::FilterProbe filters{library.h5};
  PastRoams past_roams;
  catalog::Catalog catalog;  // after what its datasets use

  std::vector<void*> refused_closes;  // datasets whose identifiers HDF5 may have dropped all the same
  std::uint64_t virtual_writes = 0;   // each may have changed any dataset, which finds out at its next use
  std::uint32_t fork_generation = cache::fork_generation();
  bool has_inherited = false;  // some file may be
  bool closing = false;        // the library is shutting down, so no later call can report an error
};

}  // namespace h5jet::io
