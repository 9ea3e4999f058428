#include "connector/dataset/reopening.h"

#include <algorithm>

#include "connector/dataset/open.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {

// A refresh forgets the dapl, and does nothing in a writable file. If a chunked dataset has other handles, it damages
// HDF5's memory of the index, and only HDF5's own reads then give stock's answers and errors.
void Reopening::before_refresh(Context& context, void* dataset, hid_t id) {
  catalog::Dataset& refreshed = *attach(context, dataset).dataset;
  const std::optional<unsigned> intent = context.native(dataset).file().intent();
  if (refreshed.handles.size() > 1 && (intent.value_or(0) & describe::kWritable) == 0) refreshed.is_damaged = true;
  note(id, refreshed, {});
}

// The start of SWMR keeps each dapl.
void Reopening::before_swmr_start(Context& context) {
  if (!context.library().capabilities.writes) return;
  const host::Api& h5 = context.h5();
  const host::ErrorStackGuard error_guard(h5);
  std::vector<hid_t> open(std::max<ssize_t>(h5.H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_DATASET), 0));
  if (open.empty() || h5.H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_DATASET, open.size(), open.data()) < 0) return;
  for (const hid_t id : open) {
    if (const catalog::Handle* handle = context.catalog().find(h5.H5VLobject(id)))
      note(id, *handle->dataset, handle->dataset->chunk_cache);
  }
}

void Reopening::note(hid_t id, const catalog::Dataset& dataset, const describe::ChunkCache& chunk_cache) {
  const catalog::File& file = *dataset.file;
  if (file.description->shared_metadata) return;  // its token is made from the pointer, which is about to change
  identifiers_.push_back({.id = id,
                          .identity = {.file = file.number, .token = dataset.token},
                          .file = *file.description,
                          .chunk_cache = chunk_cache});
}

// Not by `attach`: H5Fstart_swmr_write leaves a closed dapl in the API context, with which no object can be identified.
void Reopening::finish(Context& context) const noexcept {
  try {
    for (const Identifier& each : identifiers_) {
      // The catalog still knows one that was not closed: a refresh does nothing in a writable file.
      void* pointer = context.h5().H5VLobject(each.id);
      if (pointer == nullptr || context.catalog().find(pointer) != nullptr) continue;
      catalog::Dataset& dataset = *context.catalog().add_handle(pointer, each.identity).dataset;
      if (!dataset.file->description) dataset.file->description = each.file;
      dataset.chunk_cache = each.chunk_cache;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): their first use tries again
  }
}

}  // namespace h5jet::dataset
