// Recognises a hyperslab selection that is a list of indices along each dimension, as h5py makes for `data[[2, 3, 7]]`.
//
// HDF5's iterator gives such a selection one innermost row at a time, however many rows lie side by side. Its list of
// blocks has one entry for all of them.
#pragma once

#include <functional>
#include <optional>

#include "connector/describe/selection.h"
#include "layout/list_plan.h"

namespace h5jet::describe {

// Asks for leave to allocate that many bytes.
using Reserve = std::function<bool(std::size_t bytes)>;

// The lists include the selection's offset. Empty for any other selection, or if `reserve` refuses. Makes no call that
// can fail.
std::optional<layout::IndexLists> describe_index_lists(const host::Api& h5, const Selection& selection,
                                                       const Reserve& reserve);

}  // namespace h5jet::describe
