// Which mappings share elements with another. Each is examined when a read first reaches it.
#pragma once

#include <optional>
#include <vector>

#include "layout/hyperslab_index.h"

namespace h5jet::dataset {

class Overlaps {
 public:
  explicit Overlaps(const layout::HyperslabIndex& targets) : targets_(targets), known_(targets.size()) {}

  bool include(std::size_t mapping) {
    if (!known_[mapping]) known_[mapping] = targets_.overlaps_another(mapping);
    return *known_[mapping];
  }

 private:
  const layout::HyperslabIndex& targets_;
  std::vector<std::optional<bool>> known_;
};

}  // namespace h5jet::dataset
