#include "connector/dataset/transfer.h"

#include <unordered_set>

#include "base/share.h"
#include "connector/dataset/commit.h"
#include "connector/dataset/disabling.h"
#include "connector/dataset/open.h"

namespace h5jet::dataset {
namespace {

// HDF5 refuses a call on several datasets before it does any of it, and may refuse one that names a dataset twice.
std::optional<Reason> check_all(Context& context, const Call& call) {
  const catalog::File* file = nullptr;
  std::unordered_set<const catalog::Dataset*> named;
  for (std::size_t i = 0; i < call.datasets.size(); ++i) {
    const catalog::DatasetPtr dataset = attach(context, call.datasets[i]).dataset;
    if (const std::optional<Reason> refusal = io_of(context, *dataset)->refusal_of(call.request(i))) return refusal;
    if ((i > 0 && dataset->file.get() != file) || !named.insert(dataset.get()).second) return Reason::selection;
    file = dataset->file.get();
  }
  return std::nullopt;
}

// One dataset after another, since their buffers may overlap and the later must win.
std::optional<Reason> try_serving(Context& context, const Call& call) {
  if (call.through_native_connector) return Reason::native_connector;
  if (is_disabled()) return Reason::disabled;
  if (const std::optional<Reason> refusal = call.datasets.size() > 1 ? check_all(context, call) : std::nullopt)
    return refusal;
  for (std::size_t i = 0; i < call.datasets.size(); ++i) {
    const catalog::DatasetPtr dataset = attach(context, call.datasets[i]).dataset;
    if (const std::optional<Reason> refusal = io_of(context, *dataset)->transfer(call.request(i))) return refusal;
    if (call.direction == Direction::kWrite) report_failures(*dataset->file);
  }
  return std::nullopt;
}

bool take_driver_error(Context& context, const Call& call) {
  const catalog::Handle* handle = context.catalog().find(call.datasets[0]);
  return handle != nullptr && std::exchange(handle->dataset->file->has_driver_error, false);
}

void retry_failed_writes(Context& context, const Call& call) {
  for (void* pointer : call.datasets) {
    const std::shared_ptr<catalog::File> file = attach(context, pointer).dataset->file;
    if (file->writes.has_failure()) commit(context, *file);
  }
}

}  // namespace

std::optional<Reason> serve(Context& context, const Call& call) {
  if (review_share()) context.runtime().shrink(current_share());
  if (call.direction == Direction::kWrite) retry_failed_writes(context, call);
  const std::optional<Reason> refusal = try_serving(context, call);
  if (!refusal) return std::nullopt;

  // A failure in a Python file object leaves its exception set, and calling it again would turn that into another.
  if (refusal == Reason::bad_chunk && take_driver_error(context, call)) throw Error("the file driver failed to read");
  // The native connector is about to find the same fault, and its report should be the only one.
  if (refusal == Reason::bad_chunk) context.h5().H5Eclear2(H5E_DEFAULT);
  if (context.cache().buffers().take_failure()) throw std::bad_alloc();  // HDF5 would find no memory either
  for (std::size_t i = 0; i < call.datasets.size(); ++i) {
    const catalog::DatasetPtr dataset = attach(context, call.datasets[i]).dataset;
    io_of(context, *dataset)->before_native_transfer(call.request(i), *refusal);
  }
  return refusal;
}

}  // namespace h5jet::dataset
