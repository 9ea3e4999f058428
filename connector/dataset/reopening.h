// H5Drefresh, H5Orefresh and H5Fstart_swmr_write close datasets, and open them again under the same identifiers with no
// callback. This tells the catalog of those opens, and of the chunk cache that HDF5 gives each.
#pragma once

#include <vector>

#include "connector/dataset/context.h"

namespace h5jet::dataset {

class Reopening {
 public:
  // Call one of these before the operation.
  void before_refresh(Context& context, void* dataset, hid_t id);
  void before_swmr_start(Context& context);

  // Call afterwards, if it succeeded.
  void finish(Context& context) const noexcept;

 private:
  struct Identifier {
    hid_t id;
    host::Identity identity;
    describe::File file;               // the catalog forgets a file with no identifier when its last dataset closes
    describe::ChunkCache chunk_cache;  // once it is open again
  };

  void note(hid_t id, const catalog::Dataset& dataset, const describe::ChunkCache& chunk_cache);

  std::vector<Identifier> identifiers_;
};

}  // namespace h5jet::dataset
