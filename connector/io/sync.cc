#include "connector/io/sync.h"

#include <algorithm>

#include "connector/describe/virtual.h"

namespace h5jet::io {
namespace {

std::shared_ptr<Served> dirty_part_of(const catalog::Dataset& dataset) {
  std::shared_ptr<Served> served = served_of(dataset);
  return served && !served->array.dirty.empty() ? served : nullptr;
}

void store(Engine& engine, std::span<const catalog::DatasetPtr> datasets) {
  // All are submitted first, so that many small datasets are encoded in parallel too.
  for (const bool wait : {false, true}) {
    for (const catalog::DatasetPtr& dataset : datasets) {
      const std::shared_ptr<Served> served = dirty_part_of(*dataset);
      if (!served || dataset->file->inherited) continue;
      wait ? engine.write_behind.commit(served->array) : engine.write_behind.submit(served->array);
    }
  }
}

[[noreturn]] void report(const catalog::Dataset& dataset, Served& served) {
  if (!dataset.file->inherited) throw Error(served.storage.failure());
  throw Error(
      "h5jet: this call needs writes that the parent process had not stored when it forked; "
      "flush the file before the fork, or in this process");
}

}  // namespace

std::vector<catalog::DatasetPtr> dirty_datasets(Engine& engine) {
  std::vector<catalog::DatasetPtr> found;
  for (const auto& [serial, array] : engine.write_behind.dirty_arrays()) {
    const catalog::Dataset& dataset = static_cast<const DatasetStorage&>(array->storage).dataset();
    if (!dataset.forgotten) found.push_back(dataset.file->datasets.at(dataset.token));
  }
  return found;
}

std::vector<catalog::DatasetPtr> dirty_datasets(Engine& engine, const catalog::File& file) {
  std::vector<catalog::DatasetPtr> found = engine.write_behind.dirty_arrays().size() < file.datasets.size()
                                               ? dirty_datasets(engine)
                                               : catalog::Catalog::datasets_of(file);
  std::erase_if(found, [&](const auto& dataset) { return dataset->file.get() != &file || !dirty_part_of(*dataset); });
  // The same either way, so that a file's layout does not depend on other files.
  std::ranges::sort(found, {}, [](const catalog::DatasetPtr& dataset) { return dataset->token; });
  return found;
}

void commit(Engine& engine, std::span<const catalog::DatasetPtr> datasets) {
  store(engine, datasets);
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (const std::shared_ptr<Served> served = dirty_part_of(*dataset)) report(*dataset, *served);
  }
}

void commit(Engine& engine, catalog::File& file) {
  if (!engine.write_behind.empty()) commit(engine, dirty_datasets(engine, file));
  file.failing = file.close_refused = false;
}

void commit_all(Engine& engine) {
  if (!engine.write_behind.empty()) commit(engine, dirty_datasets(engine));
}

void commit_mounted(Engine& engine, const host::Object& object) {
  if (engine.write_behind.empty()) return;
  const std::optional<unsigned long> number = object.file_number();
  if (!number || !engine.catalog.is_mounted(*number)) return;
  std::vector<catalog::DatasetPtr> reached = dirty_datasets(engine);
  std::erase_if(reached, [&](const auto& dataset) { return !engine.catalog.is_mounted(dataset->file->number); });
  for (const catalog::DatasetPtr& dataset : reached) dataset->file->inherited = false;
  commit(engine, reached);
}

void commit_closed(Engine& engine) {
  if (engine.write_behind.empty()) return;
  const std::list<catalog::DatasetPtr>& all_closed = engine.catalog.closed();
  std::vector closed = engine.write_behind.dirty_arrays().size() < all_closed.size()
                           ? dirty_datasets(engine)
                           : std::vector(all_closed.begin(), all_closed.end());
  std::erase_if(closed, [](const catalog::DatasetPtr& dataset) { return !dataset->closed_at; });
  store(engine, closed);
  for (const catalog::DatasetPtr& dataset : closed) {
    const std::shared_ptr<Served> served = dirty_part_of(*dataset);
    if (served && !dataset->file->inherited && !served->storage.holds_dataset()) report(*dataset, *served);
  }
}

void report_setbacks(const catalog::File& file) {
  if (!file.failing) return;
  for (const auto& [token, dataset] : file.datasets) {
    const std::shared_ptr<Served> served = served_of(*dataset);
    if (served && served->array.setback) report(*dataset, *served);
  }
}

void before_write(Engine& engine, const std::shared_ptr<catalog::File>& file) {
  file->inherited = false;
  if (file->failing) commit(engine, *std::shared_ptr(file));
}

void before_native_use(Engine& engine, void* dataset, bool changing) {
  if (!changing && engine.write_behind.empty()) return;
  const catalog::DatasetPtr target = attach(engine, dataset).dataset;
  describe_once(engine, *target, dataset);
  if (target->refusal == Reason::virtual_dataset) {
    commit(engine, reachable_from(engine, engine.native(dataset).object(), true, dirty_datasets(engine)));
    if (changing) ++engine.virtual_writes;
  } else if (!target->refusal) {
    commit(engine, target);
    if (changing) invalidate({&target, 1});
  }
}

std::vector<catalog::DatasetPtr> reachable_from(Engine& engine, const host::Object& object, bool is_virtual,
                                                std::vector<catalog::DatasetPtr> datasets) {
  if (!engine.has_inherited || object.type == H5I_BADID) return datasets;
  const std::optional<unsigned long> own = object.file_number();
  std::erase_if(datasets, [&](const catalog::DatasetPtr& dataset) {
    const catalog::File& file = *dataset->file;
    const std::shared_ptr<Served> served = dirty_part_of(*dataset);
    if (!served || !file.inherited || file.number == own || engine.catalog.is_mounted(file.number)) return false;
    const host::Object place = dataset->handles.empty() ? engine.object(file.handles.front(), H5I_FILE)
                                                        : engine.native(dataset->handles.front()).object();
    return !is_virtual || !describe::may_draw_on(engine.native(object.pointer), place.file_name());
  });
  return datasets;
}

void invalidate(std::span<const catalog::DatasetPtr> datasets) noexcept {
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (const std::shared_ptr<Served> served = served_of(*dataset)) served->invalidate();
  }
}

void forget_descriptions(std::span<const catalog::DatasetPtr> datasets) noexcept {
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (dirty_part_of(*dataset)) continue;
    dataset->refusal.reset();
    dataset->contents.reset();
  }
}

void notice_fork(Engine& engine) {
  if (engine.fork_generation == cache::fork_generation()) return;
  for (const catalog::DatasetPtr& dataset : dirty_datasets(engine)) {
    if (const std::shared_ptr<Served> served = dirty_part_of(*dataset)) {
      engine.write_behind.set_aside(served->array);
      engine.has_inherited = dataset->file->inherited = true;
    }
  }
  engine.fork_generation = cache::fork_generation();
}

}  // namespace h5jet::io
