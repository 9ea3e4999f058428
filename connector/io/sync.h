// Brings the files and the cache into step around what the native connector does.
// A commit stores all that it can, and then throws Error if something is left. Only open datasets have dirty chunks.
#pragma once

#include <span>

#include "connector/io/served.h"

namespace h5jet::io {

void commit(Engine& engine, const catalog::Dataset& dataset);
// Also throws, once, if writes to the file were given up.
void commit(Engine& engine, catalog::File& file);
// The files that a global flush of `object` reaches through mounts, if any.
void commit_mounted(Engine& engine, const host::Object& object);
// For an operation on `object` that may reach any file. Only a failure in the object's own file throws.
void commit_everything(Engine& engine, const host::Object& object);

// Stores what it can of every file. A failure is left for the next write, flush or close of its own file to report.
void store_everything(Engine& engine) noexcept;
// The same, but for the chunks that a forked child shares with its parent.
void store_own(Engine& engine) noexcept;

// Throws if a commit has failed in the file.
void report_failures(catalog::File& file);

// Null if the catalog does not know the object's file.
std::shared_ptr<catalog::File> file_of(Engine& engine, const host::Object& object);
// Whether `file_of` is sure to make no collective call.
bool can_ask_file_of(const Engine& engine, const host::Object& object);

// The native connector is about to look at a dataset's chunks, or to change them. A virtual dataset reaches its
// sources with no callback, so it stands for every dataset.
void before_native_use(Engine& engine, void* dataset, bool changing);

void invalidate(std::span<const catalog::DatasetPtr> datasets) noexcept;

// Forgets the descriptions of those that have no dirty chunk.
void forget_descriptions(std::span<const catalog::DatasetPtr> datasets) noexcept;

// After a failed allocation: stores every chunk, and forgets and frees all that it can. It needs no memory itself.
// True if nothing is left dirty, so that any native operation is safe.
bool give_up_memory(Engine& engine) noexcept;

// Whether the array's dirty chunks are inherited through a fork, and the parent has written to the file since. Storing
// them would then damage the parent's file.
bool belongs_to_parent(const cache::Array& array) noexcept;

}  // namespace h5jet::io
