// Describes the program's reads and writes for `h5jet profile`.
#pragma once

#include <optional>
#include <unordered_map>

#include "base/fork_gate.h"
#include "base/profile_recorder.h"
#include "connector/host/native.h"

namespace h5jet::vol {

// For one HDF5 library. It asks HDF5 about each open dataset once, and only what needs no access to the file.
class Accesses {
 public:
  // After a call that succeeded. `counts` has what was measured around it, and lacks the bytes.
  void record(const host::NativeDataset& dataset, hid_t memory_space, hid_t file_space, const profile::Counts& counts,
              bool served) noexcept;

  // h5py creates a dataset without a name, writes it, and then links it. The first write waits for that name.
  void note_anonymous(void* dataset) noexcept;
  void note_linked(const host::NativeDataset& object) noexcept;

  // For when an object's address may come to mean another.
  void forget(void* object) noexcept;
  void forget_all() noexcept { known_.clear(); }

 private:
  struct Known {
    profile::Dataset dataset;
    bool may_be_virtual = false;
  };

  struct HeldWrite {
    profile::Dataset dataset;
    profile::Access access;
    std::uint32_t generation = fork_generation();  // a child leaves it to its parent
  };

  const Known& look_up(const host::NativeDataset& dataset);

  std::unordered_map<void*, Known> known_;
  std::unordered_map<void*, std::optional<HeldWrite>> anonymous_;
};

}  // namespace h5jet::vol
