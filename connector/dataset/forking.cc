#include "connector/dataset/forking.h"

#include "connector/dataset/dataset_io.h"

namespace h5jet::dataset {
namespace {

void tell_dirty_datasets(Context& context, void (DatasetIo::*event)() noexcept) {
  if (context.write_behind().empty()) return;
  context.catalog().for_each_dataset([&](const catalog::Dataset& dataset) {
    if (const std::shared_ptr<DatasetIo> io = dataset.io; io && io->is_dirty()) (*io.*event)();
  });
}

}  // namespace

void before_fork(Context& context) noexcept { tell_dirty_datasets(context, &DatasetIo::before_fork); }

void notice_fork(Context& context) noexcept {
  if (!context.is_new_child()) return;
  try {
    context.write_behind().continue_in_child(engine::process_runtime());
  } catch (const std::bad_alloc&) {
    context.write_behind().continue_in_child(context.runtime());  // the abandoned one, which keeps nothing
  }
  tell_dirty_datasets(context, &DatasetIo::after_fork_in_child);
}

}  // namespace h5jet::dataset
