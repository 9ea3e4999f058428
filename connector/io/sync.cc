#include "connector/io/sync.h"

#include <algorithm>

#include "connector/host/errors.h"

namespace h5jet::io {
namespace {

const catalog::Dataset& dataset_of(const cache::Array& array) {
  return static_cast<const DatasetStorage&>(array.storage).dataset();
}

// Stores the dirty arrays that `chosen` accepts, in the order of their first writes. It allocates nothing that it
// cannot do without.
template <typename Predicate>
void store_if(Engine& engine, const Predicate& chosen) noexcept {
  const auto& arrays = engine.write_behind.dirty_arrays();
  // All are submitted first, so that many small datasets are encoded in parallel too.
  for (const bool wait : {false, true}) {
    for (auto next = arrays.begin(); next != arrays.end();) {
      const auto [serial, array] = *next;
      if (chosen(*array) && !belongs_to_parent(*array))
        wait ? engine.write_behind.commit(*array) : engine.write_behind.submit(*array);
      next = arrays.upper_bound(serial);
    }
  }
}

void store(Engine& engine, const catalog::File& file) noexcept {
  store_if(engine, [&](const cache::Array& array) { return dataset_of(array).file.get() == &file; });
}

bool has_dirty_chunks(const catalog::Dataset& dataset) {
  return dataset.contents && !served_of(dataset)->array.dirty.empty();
}

}  // namespace

void commit(Engine& engine, const catalog::Dataset& dataset) {
  if (!has_dirty_chunks(dataset)) return;
  const std::shared_ptr<Served> served = served_of(dataset);
  if (belongs_to_parent(served->array)) return;
  engine.write_behind.commit(served->array);
  if (served->array.setback) throw Error(served->storage.failure());
}

void commit(Engine& engine, catalog::File& file) {
  if (file.written) store(engine, file);
  report_failures(file);
  file.close_refused = false;
}

void commit_mounted(Engine& engine, const host::Object& object) {
  if (engine.write_behind.empty() || !can_ask_file_of(engine, object)) return;
  const std::optional<unsigned long> number = object.file_number();
  if (!number || !engine.catalog.is_mounted(*number)) return;
  store_if(engine,
           [&](const cache::Array& array) { return engine.catalog.is_mounted(dataset_of(array).file->number); });
  for (const auto& [each, file] : engine.catalog.files()) {
    if (engine.catalog.is_mounted(each)) report_failures(*file);
  }
}

void commit_everything(Engine& engine, const host::Object& object) {
  store_everything(engine);
  if (engine.write_behind.empty()) return;
  if (const std::shared_ptr<catalog::File> file = file_of(engine, object)) report_failures(*file);
}

void store_everything(Engine& engine) noexcept {
  store_if(engine, [](const cache::Array&) { return true; });
}

void store_own(Engine& engine) noexcept {
  store_if(engine, [](const cache::Array& array) { return !array.inherited; });
}

void report_failures(catalog::File& file) {
  if (!file.failing) return;
  if (!file.unreported_loss.empty()) throw Error(std::exchange(file.unreported_loss, {}));
  for (const auto& [token, dataset] : file.datasets) {
    const std::shared_ptr<Served> served = served_of(*dataset);
    if (served && served->array.setback) throw Error(served->storage.failure());
  }
  file.failing = false;
}

std::shared_ptr<catalog::File> file_of(Engine& engine, const host::Object& object) {
  if (object.pointer == nullptr || object.type == H5I_BADID) return nullptr;
  const std::optional<unsigned long> number = object.file_number();
  if (!number) throw Error("h5jet could not identify a file");
  return engine.catalog.file_numbered(*number);
}

bool can_ask_file_of(const Engine& engine, const host::Object& object) {
  return !engine.saw_mpi_file || object.type == H5I_FILE || object.type == H5I_DATASET;
}

void before_native_use(Engine& engine, void* dataset, bool changing) {
  if (!changing && engine.write_behind.empty()) return;
  const catalog::DatasetPtr target = attach(engine, dataset).dataset;
  describe_once(engine, *target, dataset);
  if (target->refusal == Reason::virtual_dataset) {
    commit_everything(engine, engine.native(dataset).object());
    if (changing) ++engine.virtual_writes;
  } else if (!target->refusal) {
    commit(engine, *target);
    if (changing) invalidate({&target, 1});
  }
}

void invalidate(std::span<const catalog::DatasetPtr> datasets) noexcept {
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (const std::shared_ptr<Served> served = served_of(*dataset)) served->invalidate();
  }
}

void forget_descriptions(std::span<const catalog::DatasetPtr> datasets) noexcept {
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (has_dirty_chunks(*dataset) || dataset->refusal == Reason::mpi) continue;
    dataset->refusal.reset();
    dataset->contents.reset();
  }
}

bool give_up_memory(Engine& engine) noexcept {
  engine.cache().relieve();
  store_everything(engine);
  for (const auto& [number, file] : engine.catalog.files()) {
    for (const auto& [token, dataset] : file->datasets) {
      // What HDF5 remembers of such a dataset is known only to its description.
      const bool left_to_hdf5 = dataset->contents && served_of(*dataset)->why_left_to_hdf5();
      left_to_hdf5 ? invalidate({&dataset, 1}) : forget_descriptions({&dataset, 1});
    }
  }
  engine.cache().relieve();
  return engine.write_behind.empty();
}

bool belongs_to_parent(const cache::Array& array) noexcept {
  const catalog::File& file = *dataset_of(array).file;
  return array.inherited && file.writer_generation != cache::fork_generation() &&
         changed_since(file.description->descriptor, cache::last_fork_time());
}

}  // namespace h5jet::io
