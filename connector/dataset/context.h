// All that h5jet keeps for one HDF5 library, from its first file open until it closes.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "connector/catalog/catalog.h"
#include "connector/catalog/known_types.h"
#include "connector/describe/filter_probe.h"
#include "connector/host/library.h"
#include "engine/prefetch/strided_predictor.h"
#include "engine/write/write_behind.h"

namespace h5jet::dataset {

// Fails the program's call, with this message on HDF5's error stack.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "h5jet ran out of memory" : error.what();
}

class Context {
 public:
  // `sees_native_connector` says that calls through the native connector pass h5jet's barriers too.
  Context(const host::Library& library, bool sees_native_connector)
      : library_(library), sees_native_connector_(sees_native_connector), write_behind_(engine::process_runtime()) {}

  [[nodiscard]] const host::Library& library() const { return library_; }
  [[nodiscard]] const host::Api& h5() const { return library_.h5; }
  [[nodiscard]] host::NativeDataset native(void* dataset) const { return {.library = library_, .pointer = dataset}; }
  [[nodiscard]] host::Object object(void* pointer, H5I_type_t type) const {
    return {.library = library_, .pointer = pointer, .type = type};
  }

  [[nodiscard]] engine::Runtime& runtime() const { return write_behind_.runtime(); }
  [[nodiscard]] cache::Cache& cache() const { return runtime().cache(); }
  engine::WriteBehind& write_behind() { return write_behind_; }
  engine::ActiveStrides& active_strides() { return active_strides_; }
  catalog::KnownTypes& types() { return types_; }
  describe::FilterProbe& filters() { return filters_; }
  catalog::Catalog& catalog() { return catalog_; }

  // Datasets whose close was refused. HDF5 may have dropped their identifiers all the same.
  std::vector<void*>& refused_closes() { return refused_closes_; }

  [[nodiscard]] bool sees_native_connector() const { return sees_native_connector_; }

  [[nodiscard]] bool saw_mpi_file() const { return saw_mpi_file_; }
  void note_file(const describe::File& file) noexcept {
    saw_mpi_file_ = saw_mpi_file_ || file.driver == describe::Driver::kMpi;
  }

  [[nodiscard]] bool saw_virtual_dataset() const { return saw_virtual_dataset_; }
  void note_virtual_dataset() noexcept { saw_virtual_dataset_ = true; }

  // A write through a virtual dataset may have changed any dataset, which finds out from this count at its next use.
  [[nodiscard]] std::uint64_t virtual_writes() const { return virtual_writes_; }
  void note_virtual_write() noexcept { ++virtual_writes_; }

  // Once the library is shutting down, no later call can report an error.
  [[nodiscard]] bool is_closing() const { return closing_; }
  void begin_closing() noexcept { closing_ = true; }

  // True at the first call in each forked child.
  bool is_new_child() noexcept { return std::exchange(fork_generation_, fork_generation()) != fork_generation(); }

 private:
  const host::Library& library_;
  const bool sees_native_connector_;
  bool saw_mpi_file_ = false;
  bool saw_virtual_dataset_ = false;
  bool closing_ = false;
  std::uint64_t virtual_writes_ = 0;
  std::uint32_t fork_generation_ = fork_generation();
  std::vector<void*> refused_closes_;

  engine::WriteBehind write_behind_;
  engine::ActiveStrides active_strides_;
  catalog::KnownTypes types_;
  describe::FilterProbe filters_{library_.h5};
  catalog::Catalog catalog_;  // last, since its datasets use the others
};

}  // namespace h5jet::dataset
