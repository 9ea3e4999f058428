// Reads datasets and attributes in the form that the file stores: with heap IDs, and not the values behind them.
//
// HDF5 has no call for that. So this registers a conversion to an opaque type, which HDF5 calls with the stored
// elements once it has found them and undone their filters.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/bytes.h"
#include "tools/library.h"

namespace h5jet::tools {

class StoredValues {
 public:
  struct Receiver {
    std::uint64_t element_size = 0;  // a read fails if HDF5 finds another
    std::function<void(ConstBytes)> take;
  };

  explicit StoredValues(const Library& h5);

  // These give the elements in batches, and are false if some cannot be read. Parts of a dataset that were never
  // written may be left out.
  [[nodiscard]] bool read_attribute(hid_t attribute, const Receiver& receiver) const;
  [[nodiscard]] bool read_dataset(hid_t dataset, const Receiver& receiver) const;

 private:
  using Extent = std::vector<hsize_t>;

  [[nodiscard]] bool read_chunks(hid_t dataset, const Extent& dims, const Extent& chunk) const;
  [[nodiscard]] bool read_box(hid_t dataset, Extent start, Extent count, double most_elements) const;

  const Library& h5_;
  host::Id opaque_;
};

}  // namespace h5jet::tools
