// Cuts any two selections of a virtual dataset into rows, and each row into its mappings' stretches.
#pragma once

#include <vector>

#include "connector/describe/selection.h"
#include "connector/describe/virtual_dataset.h"
#include "connector/host/errors.h"
#include "layout/projection.h"

namespace h5jet::dataset {

class RowCursor {
 public:
  // The part of a row in one mapping.
  struct Stretch {
    std::size_t mapping = 0;
    std::uint64_t ordinal = 0;  // of its first element, among the mapping's
    layout::Run memory;
  };

  RowCursor(const host::Api& h5, const describe::VirtualDataset& description, const describe::Selections& selections);

  // Moves to the next row: elements that are adjacent in the last dimension, and in the buffer too. False at the end,
  // or on an error.
  bool next();
  [[nodiscard]] bool is_complete() const { return left_ == 0; }

  [[nodiscard]] layout::Run memory() const { return memory_; }
  // In the order of their mappings. The caller may reorder them.
  std::vector<Stretch>& stretches() { return stretches_; }

 private:
  const describe::VirtualDataset& description_;
  host::ErrorStackGuard error_guard_;
  describe::RunCursor file_runs_;
  describe::RunCursor memory_runs_;
  std::uint64_t left_;

  layout::Box row_;
  layout::Run memory_;
  std::vector<Stretch> stretches_;

  // Kept only for their memory.
  std::vector<std::size_t> near_;
  std::vector<layout::Stretch> of_one_mapping_;
};

}  // namespace h5jet::dataset
