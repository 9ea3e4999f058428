#include <algorithm>
#include <cstdio>

#include "base/exit_status.h"
#include "connector/host/errors.h"
#include "connector/io/forking.h"
#include "connector/io/lifetime.h"
#include "connector/io/sync.h"

namespace h5jet::io {
namespace {

constexpr std::size_t kMostClosed = 1024;

void report_loss(const char* cause) noexcept {
  (void)std::fprintf(stderr, "%s; the file is closed without those writes\n", cause);
  fail_at_exit();
}

// Should the program never close the file again, everything else in it is then readable.
void flush_the_rest(const host::Object& object) {
  const host::Aside aside(object.library.h5);
  object.flush_file();
}

std::vector<hid_t> open_datasets(const host::Api& h5) {
  std::vector<hid_t> open(std::max<ssize_t>(h5.H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_DATASET), 0));
  if (!open.empty() && h5.H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_DATASET, open.size(), open.data()) < 0)
    throw std::bad_alloc();
  return open;
}

// When a close fails, HDF5 frees the object behind the identifier. H5Idec_ref, with which h5py closes, keeps the
// identifier all the same, and its next use would crash.
void keep_identifier_valid(const host::Api& h5, void* dataset) {
  if (!h5.inner || h5.hold_vol_object == nullptr) return;
  const host::Aside aside(h5);
  for (const hid_t id : open_datasets(h5)) {
    if (h5.H5VLobject(id) == dataset) h5.hold_vol_object(h5.inner->object(id, H5I_DATASET));
  }
}

void give_up(Engine& engine, Served& served, catalog::File& file) noexcept {
  try {
    file.unreported_loss = served.storage.failure();
    report_loss(file.unreported_loss.c_str());
  } catch (const std::bad_alloc&) {
    report_loss("h5jet could not store a chunk");
  }
  served.invalidate();
  engine.write_behind.discard(served.array);
}

// The first failure refuses the close. After that, or with no call left to fail, the writes are given up.
// False if they were.
bool commit_for_close(Engine& engine, Served& served, catalog::Handle& handle, void* dataset) {
  if (belongs_to_parent(served.array)) {
    engine.write_behind.discard(served.array);
    return false;
  }
  if (!served.array.dirty.empty()) engine.write_behind.commit(served.array);
  if (served.array.dirty.empty()) return true;
  if (engine.closing || std::exchange(handle.close_refused, true)) {
    give_up(engine, served, *handle.dataset->file);
    return false;
  }
  engine.refused_closes.push_back(dataset);
  keep_identifier_valid(engine.library.h5, dataset);
  throw Error(served.storage.failure());
}

// HDF5 may close them itself under the strong close degree, and could not go on if one refused.
void let_datasets_close(Engine& engine, const catalog::File& file) {
  for (const auto& [token, dataset] : file.datasets) {
    for (void* pointer : dataset->handles) engine.catalog.find(pointer)->close_refused = true;
  }
}

}  // namespace

bool before_dataset_close(Engine& engine, void* dataset) {
  catalog::Handle* handle = engine.catalog.find(dataset);
  if (handle == nullptr) return false;
  const catalog::DatasetPtr closing = handle->dataset;
  const std::shared_ptr<Served> served = served_of(*closing);
  // Its description is worth keeping if that took some finding out, and if the file's close will be seen.
  const Reason refusal = closing->refusal.value_or(Reason::not_chunked);
  bool keep = (served || (refusal != Reason::not_chunked && refusal != Reason::mpi)) && !engine.closing &&
              !closing->file->handles.empty();
  if (served && closing->handles.size() == 1) {
    keep = commit_for_close(engine, *served, *handle, dataset) && keep;
    served->closed();
  }
  std::erase(engine.refused_closes, dataset);
  engine.catalog.remove_handle(dataset, keep);
  if (engine.catalog.closed().size() > kMostClosed)
    engine.catalog.forget(*catalog::DatasetPtr(engine.catalog.closed().front()));
  return closing->file->written;
}

void forget_handle(Engine& engine, void* dataset) noexcept {
  std::erase(engine.refused_closes, dataset);
  engine.catalog.remove_handle(dataset, false);
}

bool before_file_close(Engine& engine, void* file) {
  const std::shared_ptr<catalog::File> closing = engine.catalog.file_of_handle(file);
  if (!closing) return false;
  try {
    commit(engine, *closing);
  } catch (const std::exception&) {
    if (!engine.closing && !std::exchange(closing->close_refused, true)) {
      flush_the_rest(engine.object(file, H5I_FILE));
      throw;
    }
    let_datasets_close(engine, *closing);  // each gets one more try
  }
  close_abandoned_datasets(engine, closing.get());
  if (closing->handles.size() == 1) {
    for (auto next = closing->datasets.begin(); next != closing->datasets.end();) {
      const catalog::DatasetPtr dataset = next++->second;
      if (dataset->handles.empty()) engine.catalog.forget(*dataset);
    }
  }
  engine.catalog.remove_file_handle(file);
  return closing->written;
}

void after_failed_close(Engine& engine) noexcept {
  if (!engine.closing) return;
  (void)std::fprintf(stderr, "h5jet: HDF5 could not store a file's last writes at exit: %s\n",
                     host::innermost_error(engine.library.h5));
  fail_at_exit();
}

void before_library_close(Engine& engine) noexcept {
  engine.closing = true;
  notice_fork(engine);
  store_everything(engine);  // together, so that they are encoded in parallel; the closes report what is left
  forget_closed_datasets(engine);
  close_abandoned_datasets(engine, nullptr);
}

void close_abandoned_datasets(Engine& engine, const catalog::File* file) noexcept {
  if (engine.refused_closes.empty()) return;
  const host::Api& h5 = engine.library.h5;
  const host::Aside aside(h5);
  try {
    const std::vector<hid_t> open = open_datasets(h5);
    for (void* dataset : std::vector(engine.refused_closes)) {
      if (file != nullptr && engine.catalog.find(dataset)->dataset->file.get() != file) continue;
      if (std::ranges::any_of(open, [&](hid_t id) { return h5.H5VLobject(id) == dataset; })) continue;
      before_dataset_close(engine, dataset);
      engine.native(dataset).close();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call tries again
  }
}

}  // namespace h5jet::io
