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

void file_opened(Engine& engine, void* file, std::optional<float> w0) noexcept {
  if (engine.catalog.file_of_handle(file)) return;
  try {
    if (const std::optional<unsigned long> number = engine.object(file, H5I_FILE).file_number()) {
      catalog::File& entry = engine.catalog.add_file_handle(file, *number);
      if (!entry.w0) entry.w0 = w0;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a file that is not seen opening is handled too
  }
}

// Even a handle that is never used keeps HDF5's own caches and the dataset's access properties alive.
void dataset_opened(Engine& engine, void* dataset, std::optional<float> w0) noexcept {
  try {
    attach(engine, dataset).w0 = w0;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its first use tries again
  }
}

void dataset_created(Engine& engine, void* dataset, hid_t creation_list, hid_t access_list) noexcept {
  const std::optional<host::Identity> identity = engine.native(dataset).object().identity();
  if (!identity) {
    forget_closed_datasets(engine);
    return;
  }
  if (const catalog::DatasetPtr deleted = engine.catalog.dataset_named(*identity)) engine.catalog.forget(*deleted);
  try {
    catalog::Handle& handle = engine.catalog.add_handle(dataset, *identity);
    handle.dataset->refusal = describe::refuse_layout(engine.library.h5, creation_list);
    if (!handle.dataset->refusal) handle.w0 = describe::own_w0(engine.library.h5, access_list);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its first use tries again
  }
}

void forget_closed_datasets(Engine& engine) noexcept {
  const std::list<catalog::DatasetPtr>& closed = engine.catalog.closed();
  for (auto next = closed.begin(); next != closed.end();) {
    const catalog::DatasetPtr dataset = *next++;
    const std::shared_ptr<Served> served = served_of(*dataset);
    if (!served || served->array.dirty.empty()) engine.catalog.forget(*dataset);
  }
}

void before_resize(Engine& engine, void* dataset, const hsize_t* extent) {
  const catalog::DatasetPtr target = attach(engine, dataset).dataset;
  target->file->inherited = false;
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
  served->left_to_hdf5 = served->left_to_hdf5 || write.mask != 0;
}

void reclaiming_started(Engine& engine, void* file) noexcept {
  if (const std::shared_ptr<catalog::File> entry = engine.catalog.file_of_handle(file)) entry->reuses_holes = true;
}

void before_mount(Engine& engine, const host::Object& parent, void* child) {
  commit_closed(engine);
  for (const host::Object& side : {parent, engine.object(child, H5I_FILE)}) {
    if (const std::optional<unsigned long> number = side.file_number()) engine.catalog.note_mounted(*number);
  }
}

}  // namespace h5jet::io
