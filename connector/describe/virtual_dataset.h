// A virtual dataset's mappings as a plain description, or the reason to leave it to the native connector.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/stats.h"
#include "connector/host/api.h"
#include "layout/grid.h"
#include "layout/hyperslab_index.h"

namespace h5jet::describe {

struct SourceName {
  [[nodiscard]] bool is_in_same_file() const { return file == "."; }
  friend auto operator<=>(const SourceName&, const SourceName&) = default;

  std::string file;
  std::string dataset;
};

struct Mapping {
  std::size_t source = 0;       // its place in `VirtualDataset::sources`
  layout::Hyperslab selection;  // in the source; empty for all of it, whatever its extent
};

struct VirtualDataset {
  // An estimate of the memory that it takes.
  [[nodiscard]] std::size_t bytes() const;

  layout::Grid grid;                // with the whole extent as one chunk
  layout::HyperslabIndex targets;   // what each mapping selects in the virtual dataset
  std::vector<Mapping> mappings;    // in the same order, without those that select nothing
  std::vector<SourceName> sources;  // each once

  H5D_fill_value_t fill_status = H5D_FILL_VALUE_DEFAULT;
  std::vector<std::byte> fill;  // one element, if the program chose it
};

// It takes time for each mapping. Unlimited, printf and irregular mappings are refused. The caller has muted HDF5's
// error printing. `get_space` does H5Dget_space.
std::variant<VirtualDataset, Reason> describe_virtual_dataset(const host::Api& h5, hid_t dcpl, hid_t type,
                                                              const std::function<hid_t()>& get_space);

// Whether a dataspace of a read is one that HDF5 projects onto the sources in the documented way. It pairs a list of
// points in another order than the program's, or refuses it, and does not follow H5Soffset_simple throughout.
bool is_projected_plainly(const host::Api& h5, hid_t space);

}  // namespace h5jet::describe
