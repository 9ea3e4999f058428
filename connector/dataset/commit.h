// Brings the files and the cache into step around what the native connector does. Only open datasets are dirty.
//
// To store is to write what can be written, and to leave any failure for a later call to report. To commit is to store,
// and then to throw Error if something is left.
#pragma once

#include <span>

#include "connector/dataset/context.h"
#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {

void commit(DatasetIo& io);
// Also throws, once, if writes to the file were given up.
void commit(Context& context, catalog::File& file);
// The files that a global flush of `object` reaches through mounts, if any.
void commit_mounted(Context& context, const host::Object& object);
// For an operation on `object` that may reach any file. Only a failure in the object's own file throws.
void commit_everything(Context& context, const host::Object& object);

void store_everything(Context& context) noexcept;
// The same, but for the chunks that a forked child shares with its parent.
void store_own(Context& context) noexcept;

// Throws if a commit has failed in the file.
void report_failures(catalog::File& file);

// Null if the catalog does not know the object's file.
std::shared_ptr<catalog::File> file_of(Context& context, const host::Object& object);
// Whether `file_of` is sure to make no collective MPI call.
bool can_ask_file_of(const Context& context, const host::Object& object);

void invalidate(std::span<const catalog::DatasetPtr> datasets) noexcept;

// Drops the DatasetIo of those that can do without it, so that their next use describes them again.
void forget_descriptions(std::span<const catalog::DatasetPtr> datasets) noexcept;

// After a failed allocation: stores every chunk, and forgets and frees all that it can. It needs no memory itself.
// True if nothing is left dirty, so that any native operation is safe.
bool give_up_memory(Context& context) noexcept;

}  // namespace h5jet::dataset
