#include "connector/vol/barrier.h"

#include "connector/io/sync.h"

namespace h5jet::vol {
namespace {

std::shared_ptr<catalog::File> file_of(io::Engine& engine, const host::Object& object) {
  if (object.pointer == nullptr || object.type == H5I_BADID) return nullptr;
  const std::optional<unsigned long> number = object.file_number();
  if (!number) throw io::Error("h5jet could not identify a file");
  return engine.catalog.file_numbered(*number);
}

std::vector<catalog::DatasetPtr> datasets_reached(io::Engine& engine, const Barrier& barrier,
                                                  const host::Object& object) {
  const Reach reach = barrier.reach;
  const bool only_dirty = barrier.effect == Effect::kCommit;
  if (reach == Reach::kFile) {
    const std::shared_ptr<catalog::File> file = file_of(engine, object);
    if (!file) return {};
    return only_dirty ? io::dirty_datasets(engine, *file) : catalog::Catalog::datasets_of(*file);
  }
  if (reach == Reach::kDataset) {
    if (object.type != H5I_DATASET) return {};
    const catalog::DatasetPtr dataset = io::attach(engine, object.pointer).dataset;
    io::describe_once(engine, *dataset, object.pointer);
    if (dataset->refusal != Reason::virtual_dataset) return {dataset};
  }
  return io::reachable_from(engine, object, reach == Reach::kDataset,
                            only_dirty ? io::dirty_datasets(engine) : engine.catalog.datasets());
}

}  // namespace

std::vector<catalog::DatasetPtr> before(io::Engine& engine, const Barrier& barrier, const host::Object& object) {
  if (barrier.writes && engine.has_inherited) {
    if (const std::shared_ptr<catalog::File> file = file_of(engine, object)) file->inherited = false;
  }
  if (barrier.effect == Effect::kNone || (barrier.effect == Effect::kCommit && engine.write_behind.empty())) return {};
  if (barrier.reach == Reach::kClosedDatasets) {
    io::commit_closed(engine);
    return {};
  }
  std::vector<catalog::DatasetPtr> reached = datasets_reached(engine, barrier, object);
  io::commit(engine, reached);
  after(barrier, reached);
  return reached;
}

void after(const Barrier& barrier, std::span<const catalog::DatasetPtr> reached) noexcept {
  if (barrier.effect == Effect::kInvalidate) io::invalidate(reached);
  if (barrier.effect == Effect::kForget) io::forget_descriptions(reached);
}

}  // namespace h5jet::vol
