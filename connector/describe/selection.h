// The two dataspaces of a read or write as plain boxes where that is possible, and else as runs.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "connector/host/api.h"
#include "layout/box_plan.h"

namespace h5jet::describe {

struct Selection {
  [[nodiscard]] bool is_everything() const {
    return is_box && std::equal(extent.begin(), extent.begin() + box.rank, box.count.begin());
  }

  hid_t space = H5I_INVALID_HID;  // none if every element from the first is selected
  std::uint64_t elements = 0;
  bool is_box = false;
  bool may_repeat = false;  // a list of points
  layout::Box box;
  layout::Coordinates extent;
};

struct Selections {
  Selection file;
  Selection memory;
};

// Resolves H5S_ALL and H5S_BLOCK. False for anything that HDF5 might refuse, or that selects nothing. Allocates
// nothing, and makes no call that can fail.
bool describe_selections(const host::Api& h5, const layout::Grid& grid, hid_t file_space, hid_t memory_space,
                         Selections& selections);

// Hands out a selection's elements in the order in which HDF5 pairs them.
class RunCursor {
 public:
  RunCursor(const host::Api& h5, const Selection& selection);
  RunCursor(const RunCursor&) = delete;
  RunCursor& operator=(const RunCursor&) = delete;
  ~RunCursor();

  // The rest of the present run. Empty on an error, or past the end.
  std::optional<layout::Run> front();
  void advance(std::uint64_t elements);

 private:
  const host::Api& h5_;
  hid_t iterator_ = H5I_INVALID_HID;
  std::vector<hsize_t> starts_;
  std::vector<std::size_t> lengths_;
  std::size_t count_ = 0;
  std::size_t next_ = 0;
};

}  // namespace h5jet::describe
