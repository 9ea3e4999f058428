// Some compressors are options in the build of their filter, and HDF5 only says whether the filter is there.
#pragma once

#include "codec/pipeline.h"
#include "connector/host/native.h"

namespace h5jet::describe {

// Whether the host's filter, asked for as `request`, shrinks a chunk of zeros. `dataset` is any open one. The caller
// has muted HDF5's error printing.
bool host_compresses_with(const host::NativeDataset& dataset, const codec::FilterSpec& request);

}  // namespace h5jet::describe
