// The bytes of a file that HDF5 can account for.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "freespace/range.h"
#include "tools/library.h"

namespace h5jet::tools {

struct Usage {
  std::uint64_t data_bytes = 0;
  std::uint64_t metadata_bytes = 0;          // with the user block
  std::vector<freespace::Range> persistent;  // the free sections that HDF5 itself keeps
  bool has_variable_length = false;          // whose heaps HDF5 does not report
};

// Calls `on_data` for each chunk and each contiguous dataset.
Usage measure_usage(const Library& h5, hid_t file, const std::function<void(freespace::Range)>& on_data);

}  // namespace h5jet::tools
