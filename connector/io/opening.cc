#include "connector/describe/file.h"
#include "connector/host/errors.h"
#include "connector/io/lifetime.h"
#include "connector/io/sync.h"

namespace h5jet::io {
namespace {

bool only_grows(const Served& served, const hsize_t* extent) {
  const describe::Dataset& description = served.description;
  for (int d = 0; d < description.grid.rank(); ++d) {
    if (extent[d] < description.grid.axis(d).extent) return false;
  }
  return description.grid.can_number(extent) && !description.unfiltered_edges && !served.array.setback;
}

std::shared_ptr<Served> served_by(const catalog::Handle* handle) {
  return handle == nullptr ? nullptr : served_of(*handle->dataset);
}

}  // namespace

void file_opened(Engine& engine, void* file, hid_t access_list) noexcept {
  if (engine.catalog.file_of_handle(file)) return;
  const host::Aside aside(engine.library.h5);
  std::optional<describe::File> description;
  if (access_list >= 0)
    description = describe::describe_file({.library = engine.library, .pointer = file}, access_list);
  engine.saw_mpi_file = engine.saw_mpi_file || (description && description->driver == describe::Driver::kMpi);
  try {
    if (const std::optional<unsigned long> number = engine.object(file, H5I_FILE).file_number()) {
      catalog::File& entry = engine.catalog.add_file_handle(file, *number);
      if (!entry.description) entry.description = description;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a file that is not seen opening is handled too
  }
}

// Even a handle that is never used keeps HDF5's own caches and the dataset's access properties alive.
void dataset_opened(Engine& engine, void* dataset, hid_t access_list) noexcept {
  try {
    catalog::Dataset& opened = *attach(engine, dataset).dataset;
    if (opened.handles.size() > 1) return;
    opened.chunk_cache =
        access_list < 0 ? describe::ChunkCache{} : describe::describe_chunk_cache(engine.library.h5, access_list);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its first use tries again
  }
}

void dataset_created(Engine& engine, void* dataset, hid_t creation_list, hid_t access_list) noexcept {
  try {
    catalog::Dataset& created = *attach(engine, dataset, true).dataset;
    if (!created.refusal) created.refusal = describe::refuse_layout(engine.library.h5, creation_list);
    if (!created.refusal) created.chunk_cache = describe::describe_chunk_cache(engine.library.h5, access_list);
  } catch (const std::exception&) {
    forget_closed_datasets(engine);  // its first use tries again
  }
}

void forget_closed_datasets(Engine& engine) noexcept {
  while (!engine.catalog.closed().empty()) engine.catalog.forget(*catalog::DatasetPtr(engine.catalog.closed().front()));
}

void before_resize(Engine& engine, void* dataset, const hsize_t* extent) {
  const catalog::DatasetPtr target = attach(engine, dataset).dataset;
  if (target->contents) describe_once(engine, *target, dataset);
  const std::shared_ptr<Served> served = served_of(*target);
  if (served && !only_grows(*served, extent)) before_native_use(engine, dataset, true);
}

void after_resize(Engine& engine, void* dataset, const hsize_t* extent, bool succeeded) noexcept {
  const catalog::Handle* handle = engine.catalog.find(dataset);
  const std::shared_ptr<Served> served = served_by(handle);
  if (!served) return;
  layout::Grid& grid = served->description.grid;
  layout::Coordinates actual;
  if (!succeeded) {
    // HDF5 may have changed the extent before it failed.
    const host::Api& h5 = engine.library.h5;
    const host::Aside aside(h5);
    const host::Id space(h5, engine.native(dataset).space());
    if (h5.H5Sget_simple_extent_dims(space.get(), actual.data(), nullptr) != grid.rank()) return;
    extent = actual.data();
  }
  if (!grid.can_number(extent)) {
    forget_descriptions({&handle->dataset, 1});
    return;
  }
  grid.resize(extent);
  served->roam = {};  // its positions are those of the old extent
  served->storage.forget_addresses();
  // Early allocation adds chunks, and HDF5 decoded only what was inside the old extent.
  if (served->description.allocation == H5D_ALLOC_TIME_EARLY || !served->array.format->pipeline.can_decode()) {
    served->invalidate();
  }
}

void after_direct_write(Engine& engine, void* dataset, const host::DirectWrite& write) noexcept {
  const std::shared_ptr<Served> served = served_by(engine.catalog.find(dataset));
  if (!served) return;
  served->written_directly = served->description.grid.chunk_at(write.offset);
  if (served->written_directly) served->storage.displace_last_lookup(*served->written_directly);
  if (write.mask != 0) served->left_to_hdf5 = Reason::filter;
}

void reclaiming_started(Engine& engine, void* file) noexcept {
  if (const std::shared_ptr<catalog::File> entry = engine.catalog.file_of_handle(file)) entry->reuses_holes = true;
}

void before_mount(Engine& engine, const host::Object& parent, void* child) {
  for (const host::Object& side : {parent, engine.object(child, H5I_FILE)}) {
    if (!can_ask_file_of(engine, side)) continue;
    if (const std::optional<unsigned long> number = side.file_number()) engine.catalog.note_mounted(*number);
  }
}

}  // namespace h5jet::io
