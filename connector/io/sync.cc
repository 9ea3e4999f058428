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

void commit(Engine& engine, std::span<const catalog::DatasetPtr> datasets) {
  store(engine, datasets);
  for (const catalog::DatasetPtr& dataset : datasets) {
    if (const std::shared_ptr<Served> served = dirty_part_of(*dataset)) report(*dataset, *served);
  }
}

void commit(Engine& engine, catalog::File& file) {
  if (!engine.write_behind.empty()) commit(engine, catalog::Catalog::datasets_of(file));
  file.failing = file.close_refused = false;
}

void commit_all(Engine& engine) {
  if (!engine.write_behind.empty()) commit(engine, engine.catalog.datasets());
}

void commit_mounted(Engine& engine, const host::Object& object) {
  if (engine.write_behind.empty()) return;
  const std::optional<unsigned long> number = object.file_number();
  if (!number || !engine.catalog.is_mounted(*number)) return;
  std::vector<catalog::DatasetPtr> reached = engine.catalog.datasets();
  std::erase_if(reached, [&](const auto& dataset) { return !engine.catalog.is_mounted(dataset->file->number); });
  for (const catalog::DatasetPtr& dataset : reached) dataset->file->inherited = false;
  commit(engine, reached);
}

void commit_closed(Engine& engine) {
  if (engine.write_behind.empty()) return;
  const std::vector closed(engine.catalog.closed().begin(), engine.catalog.closed().end());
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
  if (target->refusal && target->refusal != Reason::virtual_dataset) return;
  const std::vector<catalog::DatasetPtr> reached =
      target->refusal ? reachable_from(engine, engine.native(dataset).object(), true) : std::vector{target};
  commit(engine, reached);
  if (changing) invalidate(reached);
}

std::vector<catalog::DatasetPtr> reachable_from(Engine& engine, const host::Object& object, bool is_virtual) {
  std::vector<catalog::DatasetPtr> reached = engine.catalog.datasets();
  if (!engine.has_inherited || object.type == H5I_BADID) return reached;
  const std::optional<unsigned long> own = object.file_number();
  std::erase_if(reached, [&](const catalog::DatasetPtr& dataset) {
    const catalog::File& file = *dataset->file;
    const std::shared_ptr<Served> served = dirty_part_of(*dataset);
    if (!served || !file.inherited || file.number == own || engine.catalog.is_mounted(file.number)) return false;
    const host::Object place = dataset->handles.empty() ? engine.object(file.handles.front(), H5I_FILE)
                                                        : engine.native(dataset->handles.front()).object();
    return !is_virtual || !describe::may_draw_on(engine.native(object.pointer), place.file_name());
  });
  return reached;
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
  for (const catalog::DatasetPtr& dataset : engine.catalog.datasets()) {
    if (const std::shared_ptr<Served> served = dirty_part_of(*dataset)) {
      engine.write_behind.set_aside(served->array);
      engine.has_inherited = dataset->file->inherited = true;
    }
  }
  engine.fork_generation = cache::fork_generation();
}

}  // namespace h5jet::io
