// All that the plugin exports.
#include <H5PLextern.h>

#include <cstdio>
#include <exception>

#include "base/settings.h"
#include "base/stats.h"
#include "connector/dataset/disabling.h"
#include "connector/vol/overlay.h"
#include "h5jet/plugin.h"

H5PL_type_t H5PLget_plugin_type() { return H5PL_TYPE_VOL; }

const void* H5PLget_plugin_info() { return h5jet::vol::class_for_library_at(__builtin_return_address(0)); }

const char* h5jet_version() { return H5JET_VERSION; }

int h5jet_settings_fixed() { return h5jet::settings_are_fixed() ? 1 : 0; }

size_t h5jet_stats_json(char* buffer, size_t size) {
  try {
    return static_cast<size_t>(std::snprintf(buffer, size, "%s", h5jet::stats_json().c_str()));
  } catch (const std::exception&) {
    return 0;
  }
}

void h5jet_begin_disabled() { h5jet::dataset::begin_disabled(); }

void h5jet_end_disabled() { h5jet::dataset::end_disabled(); }

namespace {

// Runs after every atexit handler, and so after HDF5 has closed its files.
__attribute__((destructor)) void report_at_exit() { h5jet::report_stats(); }

}  // namespace
