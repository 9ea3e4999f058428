// What opening, resizing and closing mean for the cache.
#pragma once

#include "connector/dataset/context.h"

namespace h5jet::dataset {

// These follow a success of the native connector, and never fail.
void file_opened(Context& context, void* file, hid_t fapl = H5I_INVALID_HID) noexcept;
void dataset_opened(Context& context, void* dataset, hid_t dapl = H5I_INVALID_HID) noexcept;
void dataset_created(Context& context, void* dataset, hid_t dcpl, hid_t dapl) noexcept;
void reclaiming_started(Context& context, void* file) noexcept;

// A new object may take the token of a deleted one.
void forget_closed_datasets(Context& context) noexcept;

// Growing commits nothing unless it makes HDF5 write chunks itself.
void before_resize(Context& context, void* dataset, const hsize_t* extent);
void after_resize(Context& context, void* dataset, const hsize_t* extent, bool succeeded) noexcept;

void after_direct_write(Context& context, void* dataset, const host::DirectWrite& write) noexcept;

// For the deletion or the move of a link.
void before_link_change(Context& context);

void before_mount(Context& context, const host::Object& parent, void* child);
void before_unmount(Context& context);

// These throw to refuse a close, once, when writes cannot be stored: the file is then flushed and stays open. The
// dataset's next close tries again. If that fails too, the writes are given up: h5jet says so on stderr, and the
// process cannot exit with status 0. Both say whether the process has written to the file.
bool before_dataset_close(Context& context, void* dataset);
bool before_file_close(Context& context, void* file);
// For a close that goes ahead although h5jet's part ran out of memory half way. It does nothing otherwise.
void forget_handle(Context& context, void* dataset) noexcept;
// The native connector has failed to close something in such a file. At exit nobody else would hear of it.
void after_failed_close(Context& context) noexcept;
void before_library_close(Context& context) noexcept;

// H5Dclose drops the identifier even when the close is refused. This closes such datasets of one file, or of all.
void close_abandoned_datasets(Context& context, const catalog::File* file) noexcept;

}  // namespace h5jet::dataset
