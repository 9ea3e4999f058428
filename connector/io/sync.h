// Brings the files and the cache into step around what the native connector does.
// Each commit stores all that it can, and then throws Error if something is left.
#pragma once

#include <span>

#include "connector/io/served.h"

namespace h5jet::io {

// The datasets that a commit concerns, in time that does not depend on how many others are open.
std::vector<catalog::DatasetPtr> dirty_datasets(Engine& engine);
std::vector<catalog::DatasetPtr> dirty_datasets(Engine& engine, const catalog::File& file);

void commit(Engine& engine, std::span<const catalog::DatasetPtr> datasets);
inline void commit(Engine& engine, const catalog::DatasetPtr& dataset) { commit(engine, {&dataset, 1}); }
void commit(Engine& engine, catalog::File& file);
void commit_all(Engine& engine);
// The files that a global flush of `object` reaches through mounts, if any.
void commit_mounted(Engine& engine, const host::Object& object);

// Before something that may delete a dataset. An open one lasts until it is closed, and is dealt with then.
void commit_closed(Engine& engine);

// Throws if a commit has failed in the file.
void report_setbacks(const catalog::File& file);

// Makes the file this process's own, and tries again what has failed in it.
void before_write(Engine& engine, const std::shared_ptr<catalog::File>& file);

// The native connector is about to look at a dataset's chunks, or to change them. A virtual dataset reaches its
// sources with no callback, so it stands for every dataset.
void before_native_use(Engine& engine, void* dataset, bool changing);

// Those of `datasets` that an operation on `object` may reach by a path or as a source. The parent's dirty chunks can
// only fail a call, so those in other files are left out unless a virtual dataset names the file.
std::vector<catalog::DatasetPtr> reachable_from(Engine& engine, const host::Object& object, bool is_virtual,
                                                std::vector<catalog::DatasetPtr> datasets);

void invalidate(std::span<const catalog::DatasetPtr> datasets) noexcept;

// Forgets the descriptions of those that have no dirty chunk.
void forget_descriptions(std::span<const catalog::DatasetPtr> datasets) noexcept;

// Due at the start of every callback: in a new child process, sets the parent's dirty chunks aside.
void notice_fork(Engine& engine);

}  // namespace h5jet::io
