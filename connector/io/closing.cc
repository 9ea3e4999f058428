#include <algorithm>
#include <cstdio>

#include "connector/host/errors.h"
#include "connector/io/lifetime.h"
#include "connector/io/sync.h"

namespace h5jet::io {
namespace {

constexpr std::size_t kMostClosed = 1024;

void report_loss(const std::exception& error) {
  (void)std::fprintf(stderr, "%s; the file is closed without those writes\n", message_of(error));
}

// The first failure refuses the close. After that, or with no call left to fail, the writes are given up.
template <typename Commit>
void commit_or_refuse(Engine& engine, const host::Object& object, bool& refused, const Commit& commit_now) {
  try {
    commit_now();
  } catch (const std::exception& error) {
    if (engine.closing || std::exchange(refused, true)) {
      report_loss(error);
      return;
    }
    // Should the program never close it again, everything else in the file is then readable.
    const host::Aside aside(engine.library.h5);
    object.flush_file();
    throw;
  }
}

void give_up(Engine& engine, Served& served) noexcept {
  if (!served.array.dirty.empty()) served.invalidate();
  engine.write_behind.discard(served.array);
  served.storage.let_go();
}

// Only such a dataset can be opened again to commit its chunks.
bool can_reopen(Engine& engine, const catalog::Dataset& dataset, void* pointer, bool dirty) {
  const catalog::File& file = *dataset.file;
  if (engine.closing || file.handles.empty() || engine.catalog.is_mounted(file.number)) return false;
  if (!dirty) return true;
  const std::optional<host::Identity> identity = engine.native(pointer).object().identity();
  return identity && identity->linked;
}

void limit_closed(Engine& engine) {
  if (engine.catalog.closed().size() <= kMostClosed) return;
  try {
    // A quarter at a time, so that their chunks are encoded in parallel.
    const auto oldest = engine.catalog.closed().begin();
    const std::vector<catalog::DatasetPtr> surplus(oldest, std::next(oldest, kMostClosed / 4));
    commit(engine, surplus);
    for (const catalog::DatasetPtr& dataset : surplus) {
      if (dataset->handles.empty()) engine.catalog.forget(*dataset);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the file's next write, flush or close reports it
  }
}

}  // namespace

void before_dataset_close(Engine& engine, void* dataset) {
  catalog::Handle* handle = engine.catalog.find(dataset);
  if (handle == nullptr) return;
  const catalog::DatasetPtr closing = handle->dataset;
  const std::shared_ptr<Served> served = served_of(*closing);
  bool keep = served || closing->refusal.value_or(Reason::not_chunked) != Reason::not_chunked;
  if (keep && closing->handles.size() == 1) {
    const bool dirty = served && !served->array.dirty.empty();
    keep = can_reopen(engine, *closing, dataset, dirty);
    if (dirty && keep) {
      served->storage.remember_name();
    } else if (dirty && !closing->file->inherited) {
      std::erase(engine.refused_closes, dataset);
      engine.refused_closes.push_back(dataset);
      commit_or_refuse(engine, engine.native(dataset).object(), handle->close_refused,
                       [&] { commit(engine, closing); });
      engine.refused_closes.pop_back();
    }
    if (served && !keep) give_up(engine, *served);
    if (served) served->closed();
  }
  std::erase(engine.refused_closes, dataset);
  engine.catalog.remove_handle(dataset, keep);
  limit_closed(engine);
}

void before_group_close(Engine& engine, void* group) {
  if (engine.write_behind.empty() || engine.catalog.closed().empty()) return;
  const std::optional<host::Identity> identity = engine.object(group, H5I_GROUP).identity();
  if (!identity || !identity->linked) commit_closed(engine);  // its datasets go with it
}

void before_file_close(Engine& engine, void* file) {
  const std::shared_ptr<catalog::File> closing = engine.catalog.file_of_handle(file);
  if (!closing) return;
  if (!closing->inherited) {
    commit_or_refuse(engine, engine.object(file, H5I_FILE), closing->close_refused, [&] { commit(engine, *closing); });
  }
  // Open datasets, and other handles of the file, keep their chunks for a later try.
  if (closing->handles.size() == 1) {
    for (auto next = closing->datasets.begin(); next != closing->datasets.end();) {
      const catalog::DatasetPtr dataset = next++->second;
      if (dataset->handles.empty()) engine.catalog.forget(*dataset);
    }
  }
  engine.catalog.remove_file_handle(file);
}

void before_library_close(Engine& engine) noexcept {
  engine.closing = true;
  try {
    notice_fork(engine);
    // Now, while HDF5 can still open a dataset. The closes that follow report what is left.
    commit_all(engine);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
  for (auto next = engine.catalog.closed().begin(); next != engine.catalog.closed().end();) {
    const catalog::DatasetPtr dataset = *next++;
    const std::shared_ptr<Served> served = served_of(*dataset);
    try {
      if (served && !served->array.dirty.empty() && !dataset->file->inherited) throw Error(served->storage.failure());
    } catch (const std::exception& error) {
      report_loss(error);
    }
    engine.catalog.forget(*dataset);
  }
  close_abandoned_datasets(engine);
}

void close_abandoned_datasets(Engine& engine) noexcept {
  if (engine.refused_closes.empty()) return;
  const host::Api& h5 = engine.library.h5;
  const host::Aside aside(h5);
  try {
    const ssize_t count = h5.H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_DATASET);
    std::vector<hid_t> open(std::max<ssize_t>(count, 0));
    if (count < 0 ||
        (count > 0 && h5.H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_DATASET, open.size(), open.data()) != count)) {
      return;
    }
    for (void* dataset : std::vector(engine.refused_closes)) {
      if (std::ranges::any_of(open, [&](hid_t id) { return h5.H5VLobject(id) == dataset; })) continue;
      before_dataset_close(engine, dataset);
      engine.native(dataset).close();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call tries again
  }
}

}  // namespace h5jet::io
