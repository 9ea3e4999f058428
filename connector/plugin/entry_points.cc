// All that the plugin exports.
#include <H5PLextern.h>

#include "base/stats.h"
#include "connector/vol/overlay.h"

H5PL_type_t H5PLget_plugin_type() { return H5PL_TYPE_VOL; }

const void* H5PLget_plugin_info() { return h5jet::vol::class_for_library_at(__builtin_return_address(0)); }

namespace {

// Runs after every atexit handler, and so after HDF5 has closed its files.
__attribute__((destructor)) void report_at_exit() { h5jet::report_stats(); }

}  // namespace
