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

// Gives a dataset its DatasetIo if the dcpl that it was created with decides that, which spares `io_of` a copy of it.
void choose_for_new_dataset(Context& context, catalog::Dataset& dataset, hid_t dcpl);

}  // namespace h5jet::dataset
