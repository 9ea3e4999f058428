#include "connector/io/stand_in.h"

#include <vector>

#include "connector/describe/selection.h"
#include "connector/host/errors.h"
#include "connector/host/memory_file.h"

namespace h5jet::io {

StandIn::StandIn(Engine& engine, Served& served, void* dataset, hid_t file_space) : h5_(engine.library.h5) {
  {
    const host::Aside aside(h5_);
    if (create(engine.native(dataset)) && copy_chunks(engine, served, file_space)) return;
  }
  throw Error("h5jet could not copy the chunks that this process inherited for a read by HDF5 itself");
}

StandIn::~StandIn() {
  const host::Aside aside(h5_);
  dataset_.reset();
  file_.reset();
}

bool StandIn::create(const host::NativeDataset& original) {
  file_.emplace(h5_, host::create_memory_file(original.file()));
  const host::Id creation(h5_, original.creation_list());
  const host::Id space(h5_, original.space());
  const host::Id original_type(h5_, original.type());
  const host::Id type(h5_, h5_.H5Tcopy(original_type.get()));
  if (h5_.H5Premove_filter(creation.get(), H5Z_FILTER_ALL) < 0 ||
      h5_.H5Pset_alloc_time(creation.get(), H5D_ALLOC_TIME_INCR) < 0) {
    return false;
  }
  dataset_.emplace(h5_, h5_.H5Dcreate_anon(file_->get(), type.get(), space.get(), creation.get(), H5P_DEFAULT));
  return dataset_->get() >= 0;
}

bool StandIn::copy_chunks(Engine& engine, Served& served, hid_t file_space) {
  const layout::Grid& grid = served.description.grid;
  const host::NativeDataset copy = engine.native(dataset());
  const std::optional<layout::Box> bounds = describe::bounds_of(h5_, grid, file_space);
  if (!bounds) return true;
  const layout::Strides unused = layout::packed_strides(*bounds, 0);
  const layout::BoxPlan plan(grid, *bounds, unused);
  std::vector<std::byte> decoded(served.array.chunk_bytes());
  for (std::size_t i = 0; i < plan.size(); ++i) {
    const layout::ChunkId chunk = plan.piece(i).chunk;
    ConstBytes data = decoded;
    if (const cache::DirtyChunk* dirty = served.array.find_dirty(chunk)) {
      data = dirty->data.bytes();
    } else {
      const std::optional<cache::StoredChunk> stored = served.storage.locate(chunk, 0);
      if (stored && stored->size == 0) continue;
      if (!stored || !served.storage.decode(chunk, decoded)) return false;
    }
    if (!copy.write_chunk(grid.box_of(chunk).start.data(), data, 0)) return false;
  }
  return true;
}

}  // namespace h5jet::io
