#include <algorithm>

#include "base/exit_status.h"
#include "base/messages.h"
#include "connector/dataset/commit.h"
#include "connector/dataset/forking.h"
#include "connector/dataset/lifetime.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

constexpr std::size_t kMostClosed = 1024;

void report_loss(const char* cause) noexcept {
  print_on_stderr("", cause, "; the file is closed without those writes\n");
  fail_at_exit();
}

// Should the program never close the file again, everything else in it is then readable.
void flush_the_rest(const host::Object& object) {
  const host::ErrorStackGuard error_guard(object.library.h5);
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
void keep_identifier_valid(const host::Library& library, void* dataset) {
  if (!library.capabilities.can_hold_vol_objects) return;
  const host::Api& h5 = library.h5;
  const host::ErrorStackGuard error_guard(h5);
  for (const hid_t id : open_datasets(h5)) {
    if (h5.H5VLobject(id) == dataset) h5.hold_vol_object(h5.inner->object(id, H5I_DATASET));
  }
}

void give_up(DatasetIo& io, catalog::File& file) noexcept {
  try {
    std::string cause = io.failure().value_or("");
    report_loss(cause.c_str());
    file.writes.note_loss(std::move(cause));
  } catch (const std::bad_alloc&) {
    report_loss("h5jet could not store a chunk");
  }
}

// The first failure refuses the close. After that, or with no call left to fail, the writes are given up.
// False if anything was not stored.
bool commit_for_close(Context& context, DatasetIo& io, catalog::Handle& handle, void* dataset) {
  io.store();
  if (!io.is_dirty()) return true;
  // A parent process stores its own chunks, and reports its own failures.
  const catalog::File& file = *handle.dataset->file;
  const bool belongs_to_parent = file.writes.belong_to_parent(file.description->descriptor);
  if (io.has_failed() && !belongs_to_parent) {
    if (!context.is_closing() && !std::exchange(handle.close_refused, true)) {
      context.refused_closes().push_back(dataset);
      keep_identifier_valid(context.library(), dataset);
      throw Error(io.failure().value_or(""));
    }
    give_up(io, *handle.dataset->file);
  }
  io.discard();
  return false;
}

// HDF5 may close them itself under the strong close degree, and could not go on if one refused.
void let_datasets_close(Context& context, const catalog::File& file) {
  for (const auto& [token, dataset] : file.datasets) {
    for (void* pointer : dataset->handles) context.catalog().find(pointer)->close_refused = true;
  }
}

}  // namespace

bool before_dataset_close(Context& context, void* dataset) {
  catalog::Handle* handle = context.catalog().find(dataset);
  if (handle == nullptr) return false;
  const catalog::DatasetPtr closing = handle->dataset;
  bool keep = false;
  if (const std::shared_ptr<DatasetIo> io = closing->io; io && closing->handles.size() == 1) {
    const bool stored = commit_for_close(context, *io, *handle, dataset);
    // Only a file whose close will be seen can have closed datasets.
    keep = io->closed() && stored && !context.is_closing() && !closing->file->handles.empty();
  }
  std::erase(context.refused_closes(), dataset);
  context.catalog().remove_handle(dataset, keep);
  if (context.catalog().closed().size() > kMostClosed)
    context.catalog().forget(*catalog::DatasetPtr(context.catalog().closed().front()));
  return closing->file->writes.any();
}

void forget_handle(Context& context, void* dataset) noexcept {
  std::erase(context.refused_closes(), dataset);
  context.catalog().remove_handle(dataset, false);
}

bool before_file_close(Context& context, void* file) {
  const std::shared_ptr<catalog::File> closing = context.catalog().file_of_handle(file);
  if (!closing) return false;
  try {
    commit(context, *closing);
  } catch (const std::exception&) {
    if (!context.is_closing() && closing->writes.may_refuse_close()) {
      flush_the_rest(context.object(file, H5I_FILE));
      throw;
    }
    let_datasets_close(context, *closing);  // each gets one more try
  }
  close_abandoned_datasets(context, closing.get());
  if (closing->handles.size() == 1) {
    for (auto next = closing->datasets.begin(); next != closing->datasets.end();) {
      const catalog::DatasetPtr dataset = next++->second;
      if (dataset->handles.empty()) context.catalog().forget(*dataset);
    }
  }
  context.catalog().remove_file_handle(file);
  return closing->writes.any();
}

void after_failed_close(Context& context) noexcept {
  if (!context.is_closing()) return;
  print_on_stderr("h5jet: HDF5 could not store a file's last writes at exit: ", host::innermost_error(context.h5()),
                  "\n");
  fail_at_exit();
}

void before_library_close(Context& context) noexcept {
  context.begin_closing();
  notice_fork(context);
  store_everything(context);  // together, so that they are encoded in parallel; the closes report what is left
  forget_closed_datasets(context);
  close_abandoned_datasets(context, nullptr);
}

void close_abandoned_datasets(Context& context, const catalog::File* file) noexcept {
  if (context.refused_closes().empty()) return;
  const host::Api& h5 = context.h5();
  const host::ErrorStackGuard error_guard(h5);
  try {
    const std::vector<hid_t> open = open_datasets(h5);
    for (void* dataset : std::vector(context.refused_closes())) {
      if (file != nullptr && context.catalog().find(dataset)->dataset->file.get() != file) continue;
      if (std::ranges::any_of(open, [&](hid_t id) { return h5.H5VLobject(id) == dataset; })) continue;
      before_dataset_close(context, dataset);
      context.native(dataset).close();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call tries again
  }
}

}  // namespace h5jet::dataset
