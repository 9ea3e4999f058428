/* What libh5jet.so exports besides HDF5's two plugin entry points. Find these with dlopen and dlsym. */
#ifndef H5JET_PLUGIN_H
#define H5JET_PLUGIN_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Such as "0.1.0". */
const char* h5jet_version(void);

/* Nonzero once the plugin has read its settings, which it does only once: when an HDF5 library or h5jet_stats_json
   first needs them. */
int h5jet_settings_fixed(void);

/* This process's statistics so far, as one JSON object. Like snprintf, it writes at most `size` bytes, ends them with
   a null, and returns the length of the whole text. Returns 0 if memory ran out. */
size_t h5jet_stats_json(char* buffer, size_t size);

/* Between these two calls every read and write of the process goes to HDF5, also on files that are already open, and
   counts under the reason "disabled". The pairs nest, and any thread may call them. */
void h5jet_begin_disabled(void);
void h5jet_end_disabled(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
