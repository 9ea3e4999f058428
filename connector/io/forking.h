// A fork leaves both processes as it does on stock HDF5: each has the same few unstored chunks, and a child that only
// reads writes nothing.
#pragma once

#include "connector/io/engine.h"

namespace h5jet::io {

// Stores the chunks that HDF5's own cache would have had no room for. Only while no other thread is inside HDF5.
void before_fork(Engine& engine) noexcept;

// Call at the start of every callback. A new child process takes a cache of its own, and puts the dirty chunks that it
// has inherited into HDF5's, if they fit.
void notice_fork(Engine& engine) noexcept;

}  // namespace h5jet::io
