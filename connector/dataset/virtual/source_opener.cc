#include "connector/dataset/virtual/source_opener.h"

#include "base/exit_status.h"
#include "base/messages.h"
#include "connector/dataset/lifetime.h"
#include "connector/host/errors.h"

namespace h5jet::dataset {

// HDF5 opens sources with the parent's access properties, but always with the weak close degree.
SourceOpener::SourceOpener(Context& context, const catalog::Dataset& parent_dataset)
    : context_(context),
      parent_(parent_dataset),
      dapl_(context.h5(), parent().copy_dapl()),
      fapl_(context.h5(),
            parent_.file->description->driver == describe::Driver::kSec2 ? parent().file().copy_fapl() : -1) {
  const host::Api& h5 = context.h5();
  const ssize_t length = h5.H5Pget_virtual_prefix(dapl_.get(), nullptr, 0);
  if (length < 0) return;
  prefix_.resize(length);
  // H5Dget_access_plist leaves these out for a dataset without chunks.
  const describe::ChunkCache& cache = parent_.chunk_cache;
  is_ready_ = h5.H5Pget_virtual_prefix(dapl_.get(), prefix_.data(), prefix_.size() + 1) == length &&
              h5.H5Pset_chunk_cache(dapl_.get(), cache.slots.value_or(H5D_CHUNK_CACHE_NSLOTS_DEFAULT),
                                    cache.bytes.value_or(H5D_CHUNK_CACHE_NBYTES_DEFAULT),
                                    cache.w0.value_or(H5D_CHUNK_CACHE_W0_DEFAULT)) >= 0 &&
              (!fapl_ || h5.H5Pset_fclose_degree(fapl_.get(), H5F_CLOSE_WEAK) >= 0);
}

SourceOpener::Opened SourceOpener::open(const describe::SourceName& name) {
  if (!is_ready_) return {};
  const host::NativeFile own = parent().file();
  if (name.is_in_same_file()) return open_in(own, name.dataset);
  if (!fapl_) return {};
  const std::optional<host::NativeFile> file =
      own.open_source_file(name.file.c_str(), prefix_.empty() ? nullptr : prefix_.c_str(), fapl_.get());
  if (!file || file->pointer == nullptr) return {.is_missing = file.has_value()};
  const Opened opened = open_in(*file, name.dataset);
  own.release_source_file(*file);
  return opened;
}

SourceOpener::Opened SourceOpener::open_beside(void* handle, const std::string& path) {
  return is_ready_ ? open_in(context_.native(handle).file(), path) : Opened{};
}

// HDF5's versions differ in which failures count as a missing dataset. An absent link does in all.
SourceOpener::Opened SourceOpener::open_in(const host::NativeFile& file, const std::string& path) {
  void* handle = file.open_dataset(path.c_str(), dapl_.get());
  if (handle == nullptr) return {.is_missing = file.lacks_link(path.c_str())};
  dataset_opened(context_, handle, dapl_.get());
  if (context_.catalog().find(handle) != nullptr) return {.handle = handle};
  context_.native(handle).close();
  return {};
}

void SourceOpener::close(void* handle) noexcept {
  // No call of the program's could try this close again, so writes that cannot be stored are reported as lost.
  if (catalog::Handle* entry = context_.catalog().find(handle)) entry->close_refused = true;
  bool written = true;
  try {
    written = before_dataset_close(context_, handle);
  } catch (const std::exception&) {
    forget_handle(context_, handle);
  }
  if (context_.native(handle).close() || !written) return;
  print_on_stderr("h5jet: HDF5 could not store the last writes to a source of a virtual dataset: ",
                  host::innermost_error(context_.h5()), "\n");
  fail_at_exit();
}

}  // namespace h5jet::dataset
