// What opening, resizing and closing mean for the cache.
#pragma once

#include "connector/io/engine.h"

namespace h5jet::io {

// These follow a success of the native connector, and never fail.
void file_opened(Engine& engine, void* file, std::optional<float> w0) noexcept;
void dataset_opened(Engine& engine, void* dataset, std::optional<float> w0) noexcept;
void dataset_created(Engine& engine, void* dataset, hid_t creation_list, hid_t access_list) noexcept;
void reclaiming_started(Engine& engine, void* file) noexcept;

// A new object may take the token of a deleted one.
void forget_closed_datasets(Engine& engine) noexcept;

// Growing commits nothing unless it makes HDF5 write chunks itself.
void before_resize(Engine& engine, void* dataset, const hsize_t* extent);
void after_resize(Engine& engine, void* dataset, const hsize_t* extent, bool succeeded) noexcept;

void after_direct_write(Engine& engine, void* dataset, const host::DirectWrite& write) noexcept;

void before_mount(Engine& engine, const host::Object& parent, void* child);

// These throw to refuse a close, once, when writes cannot be stored: the file is then flushed and stays open. The
// next close tries again, and reports any loss on stderr.
void before_dataset_close(Engine& engine, void* dataset);
void before_group_close(Engine& engine, void* group);
void before_file_close(Engine& engine, void* file);
void before_library_close(Engine& engine) noexcept;

// H5Dclose drops the identifier even when the close is refused. This closes such datasets, and so their files.
void close_abandoned_datasets(Engine& engine) noexcept;

}  // namespace h5jet::io
