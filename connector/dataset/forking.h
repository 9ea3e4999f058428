// A fork leaves both processes as it does on stock HDF5: each has the same few unstored chunks, and a child that only
// reads writes nothing.
#pragma once

#include "connector/dataset/context.h"

namespace h5jet::dataset {

// Call only while no other thread is inside HDF5.
void before_fork(Context& context) noexcept;

// Call at the start of every callback. A new child process takes a runtime of its own.
void notice_fork(Context& context) noexcept;

}  // namespace h5jet::dataset
