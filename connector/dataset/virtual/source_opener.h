// Opens and closes the sources of one virtual dataset as HDF5 does, without identifiers that the program could count.
// They join the catalog, so a source that the program has open too is the same DatasetIo, with its dirty chunks.
#pragma once

#include <optional>
#include <string>

#include "connector/dataset/context.h"
#include "connector/describe/virtual_dataset.h"

namespace h5jet::dataset {

// The caller of any member has muted HDF5's error printing.
class SourceOpener {
 public:
  SourceOpener(Context& context, const catalog::Dataset& parent);

  // Neither if HDF5 must try for itself, so that any error is its own.
  struct Opened {
    void* handle = nullptr;
    bool is_missing = false;
  };

  // A file other than the parent's needs a free descriptor, or it would seem to be missing.
  Opened open(const describe::SourceName& name);
  // Opens a dataset in the file of an open one.
  Opened open_beside(void* handle, const std::string& path);

  void close(void* handle) noexcept;

 private:
  Opened open_in(const host::NativeFile& file, const std::string& path);
  [[nodiscard]] host::NativeDataset parent() const { return context_.native(parent_.handles.front()); }

  Context& context_;
  const catalog::Dataset& parent_;
  host::Id dapl_;
  host::Id fapl_;       // none unless the parent uses the sec2 driver
  std::string prefix_;  // from H5Pset_virtual_prefix or HDF5_VDS_PREFIX, with ${ORIGIN} replaced
  bool is_ready_ = false;
};

}  // namespace h5jet::dataset
