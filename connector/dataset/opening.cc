#include "connector/dataset/commit.h"
#include "connector/dataset/lifetime.h"
#include "connector/dataset/open.h"
#include "connector/describe/file.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {
namespace {

void tell_of_name_change(Context& context, void (DatasetIo::*tell)() noexcept) {
  if (!context.saw_virtual_dataset()) return;
  for (const catalog::DatasetPtr& dataset : context.catalog().datasets()) {
    if (const std::shared_ptr<DatasetIo> io = dataset->io; io && !dataset->handles.empty()) (*io.*tell)();
  }
}

}  // namespace

void file_opened(Context& context, void* file, hid_t fapl) noexcept {
  if (context.catalog().file_of_handle(file)) return;
  const host::ErrorStackGuard error_guard(context.h5());
  std::optional<describe::File> description;
  if (fapl >= 0) description = describe::describe_file({.library = context.library(), .pointer = file}, fapl);
  if (description) context.note_file(*description);
  try {
    if (const std::optional<unsigned long> number = context.object(file, H5I_FILE).file_number()) {
      catalog::File& entry = context.catalog().add_file_handle(file, *number);
      if (!entry.description) entry.description = description;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a file that is not seen opening is handled too
  }
}

// Even a handle that is never used keeps HDF5's own caches and the dataset's access properties alive.
void dataset_opened(Context& context, void* dataset, hid_t dapl) noexcept {
  try {
    catalog::Dataset& opened = *attach(context, dataset).dataset;
    if (opened.handles.size() > 1) return;
    opened.chunk_cache = dapl < 0 ? describe::ChunkCache{} : describe::describe_chunk_cache(context.h5(), dapl);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its first use tries again
  }
}

void dataset_created(Context& context, void* dataset, hid_t dcpl, hid_t dapl) noexcept {
  try {
    catalog::Dataset& created = *attach(context, dataset, true).dataset;
    if (created.file->description->shared_metadata) return;
    choose_for_new_dataset(context, created, dcpl);
    if (!created.io) created.chunk_cache = describe::describe_chunk_cache(context.h5(), dapl);
  } catch (const std::exception&) {
    forget_closed_datasets(context);  // its first use tries again
  }
}

void forget_closed_datasets(Context& context) noexcept {
  while (!context.catalog().closed().empty())
    context.catalog().forget(*catalog::DatasetPtr(context.catalog().closed().front()));
}

void before_resize(Context& context, void* dataset, const hsize_t* extent) {
  const catalog::DatasetPtr target = attach(context, dataset).dataset;
  if (target->io) io_of(context, *target)->before_resize(extent);
}

void after_resize(Context& context, void* dataset, const hsize_t* extent, bool succeeded) noexcept {
  const catalog::Handle* handle = context.catalog().find(dataset);
  if (handle == nullptr || !handle->dataset->io) return;
  if (!handle->dataset->io->after_resize(succeeded ? extent : nullptr)) forget_descriptions({&handle->dataset, 1});
}

void after_direct_write(Context& context, void* dataset, const host::DirectWrite& write) noexcept {
  const catalog::Handle* handle = context.catalog().find(dataset);
  if (handle != nullptr && handle->dataset->io) handle->dataset->io->after_direct_write(write);
}

void reclaiming_started(Context& context, void* file) noexcept {
  if (const std::shared_ptr<catalog::File> entry = context.catalog().file_of_handle(file)) entry->reuses_holes = true;
}

void before_link_change(Context& context) { tell_of_name_change(context, &DatasetIo::before_link_change); }

void before_unmount(Context& context) { tell_of_name_change(context, &DatasetIo::before_mount_change); }

void before_mount(Context& context, const host::Object& parent, void* child) {
  tell_of_name_change(context, &DatasetIo::before_mount_change);
  for (const host::Object& side : {parent, context.object(child, H5I_FILE)}) {
    if (!can_ask_file_of(context, side)) continue;
    if (const std::optional<unsigned long> number = side.file_number()) context.catalog().note_mounted(*number);
  }
}

}  // namespace h5jet::dataset
