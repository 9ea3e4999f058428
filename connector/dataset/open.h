// From the native connector's pointer to a dataset, to what h5jet keeps for it.
#pragma once

#include <memory>

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {

// The catalog's entry for the pointer, made if need be. Throws if HDF5 cannot identify the dataset.
// One that `is_new` may have the token of a deleted one.
catalog::Handle& attach(Context& context, void* pointer, bool is_new = false);

// The dataset's DatasetIo, made if need be. What it knows is no older than the dataset's handles.
std::shared_ptr<DatasetIo> io_of(Context& context, catalog::Dataset& dataset);

// For a dataset that is left to the native connector.
std::shared_ptr<DatasetIo> make_native_io(Context& context, catalog::Dataset& dataset, Reason reason);

}  // namespace h5jet::dataset
