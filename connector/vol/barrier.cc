#include "connector/vol/barrier.h"

#include "connector/dataset/commit.h"
#include "connector/dataset/open.h"
#include "connector/host/errors.h"

namespace h5jet::vol {
namespace {

// Tells that a dataset has no sources for much less than it costs to describe it.
bool is_chunked(const host::NativeDataset& dataset) {
  const host::ErrorStackGuard error_guard(dataset.library.h5);
  return dataset.index_type().has_value();
}

std::vector<catalog::DatasetPtr> commit_reached(dataset::Context& context, const Barrier& barrier,
                                                const host::Object& object) {
  const bool lists = barrier.effect != Effect::kCommit;
  if (barrier.reach == Reach::kFile && dataset::can_ask_file_of(context, object)) {
    const std::shared_ptr<catalog::File> file = dataset::file_of(context, object);
    if (file) dataset::commit(context, *file);
    return file && lists ? catalog::Catalog::datasets_of(*file) : std::vector<catalog::DatasetPtr>{};
  }
  if (barrier.reach == Reach::kDataset) {
    if (object.type != H5I_DATASET) return {};
    const catalog::DatasetPtr dataset = dataset::attach(context, object.pointer).dataset;
    // A SWMR reader that waits for data refreshes again and again, with no read in between.
    if (barrier.effect == Effect::kForget && !dataset->io && is_chunked(context.native(object.pointer)))
      return {dataset};
    if (const std::shared_ptr<dataset::DatasetIo> io = dataset::io_of(context, *dataset); !io->has_sources()) {
      dataset::commit(*io);
      return {dataset};
    }
  }
  dataset::commit_everything(context, object);
  return lists ? context.catalog().datasets() : std::vector<catalog::DatasetPtr>{};
}

}  // namespace

std::vector<catalog::DatasetPtr> before(dataset::Context& context, const Barrier& barrier, const host::Object& object) {
  if (barrier.effect == Effect::kStore) dataset::store_own(context);
  if (barrier.effect == Effect::kNone || barrier.effect == Effect::kStore) return {};
  // A file may have a loss to report even when nothing is dirty.
  if (barrier.effect == Effect::kCommit && barrier.reach != Reach::kFile && context.write_behind().empty()) return {};
  std::vector<catalog::DatasetPtr> reached = commit_reached(context, barrier, object);
  after(barrier, reached);
  return reached;
}

void after(const Barrier& barrier, std::span<const catalog::DatasetPtr> reached) noexcept {
  if (barrier.effect == Effect::kInvalidate) dataset::invalidate(reached);
  if (barrier.effect == Effect::kForget) dataset::forget_descriptions(reached);
}

}  // namespace h5jet::vol
