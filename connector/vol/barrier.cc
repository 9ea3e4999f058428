#include "connector/vol/barrier.h"

#include "connector/io/sync.h"

namespace h5jet::vol {
namespace {

std::vector<catalog::DatasetPtr> commit_reached(io::Engine& engine, const Barrier& barrier,
                                                const host::Object& object) {
  const bool lists = barrier.effect != Effect::kCommit;
  if (barrier.reach == Reach::kFile && io::can_ask_file_of(engine, object)) {
    const std::shared_ptr<catalog::File> file = io::file_of(engine, object);
    if (file) io::commit(engine, *file);
    return file && lists ? catalog::Catalog::datasets_of(*file) : std::vector<catalog::DatasetPtr>{};
  }
  if (barrier.reach == Reach::kDataset) {
    if (object.type != H5I_DATASET) return {};
    const catalog::DatasetPtr dataset = io::attach(engine, object.pointer).dataset;
    io::describe_once(engine, *dataset, object.pointer);
    if (dataset->refusal != Reason::virtual_dataset) {
      io::commit(engine, *dataset);
      return {dataset};
    }
  }
  io::commit_everything(engine, object);
  return lists ? engine.catalog.datasets() : std::vector<catalog::DatasetPtr>{};
}

}  // namespace

std::vector<catalog::DatasetPtr> before(io::Engine& engine, const Barrier& barrier, const host::Object& object) {
  if (barrier.effect == Effect::kStore) io::store_own(engine);
  if (barrier.effect == Effect::kNone || barrier.effect == Effect::kStore) return {};
  // A file may have a loss to report even when nothing is dirty.
  if (barrier.effect == Effect::kCommit && barrier.reach != Reach::kFile && engine.write_behind.empty()) return {};
  std::vector<catalog::DatasetPtr> reached = commit_reached(engine, barrier, object);
  after(barrier, reached);
  return reached;
}

void after(const Barrier& barrier, std::span<const catalog::DatasetPtr> reached) noexcept {
  if (barrier.effect == Effect::kInvalidate) io::invalidate(reached);
  if (barrier.effect == Effect::kForget) io::forget_descriptions(reached);
}

}  // namespace h5jet::vol
