// Checks of planned conversions against the host's own, whose results vary with its version and its build.
#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "connector/host/api.h"
#include "record/conversion.h"

namespace h5jet::describe {

// What H5Tconvert makes of some source elements, over a target that holds a known pattern.
class Probe {
 public:
  // Empty if HDF5 fails.
  static std::optional<Probe> run(const host::Api& h5, hid_t source, hid_t target, std::vector<std::byte> elements);

  // With two elements of arbitrary bytes, which show where each member lands and what is left alone.
  static std::optional<Probe> run_on_pattern(const host::Api& h5, hid_t source, hid_t target);

  [[nodiscard]] ConstBytes result() const noexcept { return result_; }
  [[nodiscard]] bool agrees_with(const record::Conversion& conversion) const;

 private:
  std::size_t count_ = 0;
  std::vector<std::byte> elements_;
  std::vector<std::byte> result_;
};

}  // namespace h5jet::describe
