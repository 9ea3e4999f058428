// Walks two datatypes side by side, as HDF5 does when it converts one to the other.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "connector/host/api.h"
#include "record/conversion.h"

namespace h5jet::describe {

// Lives for one plan. Types are of fixed size, and the floating-point mode is the default.
class TypePlanner {
 public:
  struct Plan {
    record::Conversion conversion;
    bool skipped = false;      // HDF5 takes the two types for one and converts nothing
    bool sees_target = false;  // in a read or write, HDF5 starts from the target's earlier bytes
  };

  explicit TypePlanner(const host::Api& h5) noexcept : h5_(h5) {}

  std::optional<Plan> plan(hid_t source, hid_t target);

 private:
  std::optional<record::Conversion> plan_by_class(hid_t source, hid_t target);
  std::optional<record::Conversion> plan_compounds(hid_t source, hid_t target);
  std::optional<record::Conversion> plan_arrays(hid_t source, hid_t target);

  const host::Api& h5_;
  // HDF5 keeps one H5T_cdata_t for each pair of types, and a single one for all the pairs that it skips.
  const H5T_cdata_t* skipped_ = nullptr;
  std::vector<std::pair<const H5T_cdata_t*, Plan>> planned_;
};

}  // namespace h5jet::describe
