// The values in a dataset's object header that can name heap objects. HDF5 gives neither in its stored form.
#pragma once

#include <cstdint>
#include <vector>

#include "tools/file_reader.h"

namespace h5jet::tools {

// Each is empty if the header has none.
struct HeaderValues {
  std::vector<std::byte> fill_value;
  std::vector<std::byte> old_fill_value;  // its copy for old libraries
  std::vector<std::byte> mappings;        // the heap ID of a virtual dataset's mappings
};

HeaderValues read_header_values(FileReader& file, std::uint64_t address);

}  // namespace h5jet::tools
