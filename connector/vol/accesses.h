// Describes the program's reads and writes for `h5jet profile`.
#pragma once

#include <unordered_map>

#include "base/profile_recorder.h"
#include "connector/host/native.h"

namespace h5jet::vol {

// For one HDF5 library. It asks HDF5 about each open dataset once.
class Accesses {
 public:
  // After a call that succeeded. `counts` has what was measured around it, and lacks the bytes.
  void record(const host::NativeDataset& dataset, hid_t memory_space, hid_t file_space, const profile::Counts& counts,
              bool served) noexcept;

  // For when an object's address may come to mean another.
  void forget(void* object) noexcept { known_.erase(object); }
  void forget_all() noexcept { known_.clear(); }

 private:
  struct Known {
    profile::Dataset dataset;
    bool is_virtual = false;
  };

  const Known& look_up(const host::NativeDataset& dataset);

  std::unordered_map<void*, Known> known_;
};

}  // namespace h5jet::vol
