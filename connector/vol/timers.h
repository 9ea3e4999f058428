// The timers that `h5jet profile` puts around a connector class's callbacks. Other runs have none.
#pragma once

#include "base/stats.h"
#include "connector/vol/callbacks.h"

namespace h5jet::vol {

// How many HDF5 libraries of one process can use h5jet.
inline constexpr std::size_t kMostLibraries = 8;

// Wraps each callback of `callbacks` that has no timer yet.
void add_timers(const Connector& c, H5VL_class_t& callbacks, Through route) noexcept;
bool has_timers(const Connector& c) noexcept;

// Counts why the current read or write goes to the native connector, and leaves the reason for its timer.
void count_refusal(const Connector& c, Reason reason) noexcept;

}  // namespace h5jet::vol
