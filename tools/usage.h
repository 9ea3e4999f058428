// The bytes of a file that HDF5 can account for.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "freespace/range.h"
#include "tools/library.h"

namespace h5jet::tools {

struct Usage {
  std::uint64_t data_bytes = 0;
  std::uint64_t heap_bytes = 0;              // the live part of the global heap
  std::uint64_t metadata_bytes = 0;          // with the user block
  std::vector<freespace::Range> persistent;  // the free sections that HDF5 itself keeps
  bool has_variable_length = false;          // some dataset holds variable-length data or references
  std::uint64_t unread_objects = 0;  // with values that cannot be read, so that their heap objects are not counted
};

// Calls `on_data` for each chunk, each contiguous dataset and the live bytes of each heap collection.
Usage measure_usage(const Library& h5, const std::string& path, hid_t file,
                    const std::function<void(freespace::Range)>& on_data);

}  // namespace h5jet::tools
