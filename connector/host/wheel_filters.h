#pragma once

namespace h5jet::host {

// The netCDF4 wheel offers its own filters only while HDF5_PLUGIN_PATH is unset, and h5jet needs that variable. They
// are linked to the wheel's HDF5, so they must be given back to that library alone. `handle` is from dlopen.
void restore_wheel_filters(void* handle);

}  // namespace h5jet::host
