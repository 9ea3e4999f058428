// Operations on chunks as they are stored.
#include <dlfcn.h>

#include "test/support/writer/sequence.h"

namespace writer {
namespace {

// HDF5 2 gave H5Dread_chunk another argument, and kept the old call under a new name.
herr_t read_stored(hid_t dataset, const Shape& origin, std::uint32_t& mask, Bytes& stored) {
  using Read = herr_t(hid_t, hid_t, const hsize_t*, std::uint32_t*, void*);
  static void* const renamed = dlsym(RTLD_DEFAULT, "H5Dread_chunk1");
  auto* read = reinterpret_cast<Read*>(renamed != nullptr ? renamed : dlsym(RTLD_DEFAULT, "H5Dread_chunk"));
  return read(dataset, H5P_DEFAULT, origin.data(), &mask, stored.data());
}

struct Totals {
  std::size_t chunks = 0;
  hsize_t bytes = 0;
};

Totals iterate(hid_t dataset) {
  Totals totals;
  const auto add = [](const hsize_t*, unsigned, haddr_t, hsize_t size, void* sum) {
    ++static_cast<Totals*>(sum)->chunks;
    static_cast<Totals*>(sum)->bytes += size;
    return 0;
  };
  MUST(H5Dchunk_iter(dataset, H5P_DEFAULT, add, &totals));
  return totals;
}

}  // namespace

// Gives a chunk new values, in the model only.
void Sequence::renew_chunk(Model& model, const Shape& origin) {
  const std::vector<std::ptrdiff_t> indices = model.chunk_indices(origin);
  const std::vector<int> values = random_values(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] >= 0) model.set(indices[i], values[i]);
  }
}

bool Sequence::write_chunk() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr || !dataset->format.plain() || (dataset->masked && !dataset->linked())) return false;
  const Format& format = dataset->format;
  Model& model = dataset->model;
  const Shape origin = model.chunk_of(dice_.below(model.values.size()));
  renew_chunk(model, origin);
  const std::uint32_t mask = dataset->linked() && dice_.one_in(2) ? format.safe_mask(model) : 0;
  note("at " + std::to_string(index_of(origin, model.extent)) + " mask " + std::to_string(mask));
  const Bytes stored = format.encode(to_bytes(model.chunk_values(origin), format.type), mask);
  const hid_t id = handle(*dataset);
  MUST(H5Dwrite_chunk(id, H5P_DEFAULT, mask, origin.data(), stored.size(), stored.data()));
  // Stock HDF5 goes on believing in the chunk's old mask while the dataset is open.
  dataset->masked |= mask != 0;
  if (dataset->masked) close_all_handles(*dataset);
  return true;
}

bool Sequence::read_chunk() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr || !dataset->format.plain() || dataset->format.filters.empty()) return false;
  const Format& format = dataset->format;
  const Model& model = dataset->model;
  const Shape origin = model.chunk_of(dice_.below(model.values.size()));
  if (!model.allocated.contains(origin)) return false;
  const hid_t id = handle(*dataset);
  const std::size_t chunk_bytes = volume(model.chunk) * H5Tget_size(format.type);
  // The size comes second, or it would be the call that brings the file up to date.
  Bytes stored(2 * chunk_bytes + 100);
  std::uint32_t mask = 0;
  MUST(read_stored(id, origin, mask, stored));
  hsize_t size = 0;
  MUST(H5Dget_chunk_storage_size(id, origin.data(), &size));
  stored.resize(size);
  REQUIRE(to_values(format.decode(stored, mask, chunk_bytes), format.type) == model.chunk_values(origin));
  return true;
}

bool Sequence::query_chunks() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr) return false;
  query_chunks_of(*dataset);
  return true;
}

// Any of the queries may be the first to look.
void Sequence::query_chunks_of(Dataset& dataset) {
  const Model& model = dataset.model;
  const hid_t id = handle(dataset);
  const Shape origin = model.chunk_of(dice_.below(model.values.size()));
  const std::size_t query = model.single() ? 0 : dice_.below(6);  // stock's sizes miss a lone chunk in its cache
  note("kind " + std::to_string(query));
  hsize_t answer = 0;
  if (query == 0) {
    MUST(H5Dget_num_chunks(id, H5S_ALL, &answer));
    REQUIRE(model.has_chunks(answer));
  } else if (query == 1) {
    answer = H5Dget_storage_size(id);
    REQUIRE(answer == iterate(id).bytes);
  } else if (query == 2 && !model.allocated.empty()) {
    MUST(H5Dget_chunk_info(id, H5S_ALL, model.allocated.size() - 1, nullptr, nullptr, nullptr, &answer));
    REQUIRE(answer > 0);
  } else if (query == 3 && model.allocated.contains(origin)) {
    hsize_t again = 0;
    MUST(H5Dget_chunk_storage_size(id, origin.data(), &answer));
    iterate(id);
    MUST(H5Dget_chunk_storage_size(id, origin.data(), &again));
    REQUIRE(answer > 0 && answer == again);
  } else if (query == 4 && !model.may_have_more) {
    H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
    MUST(H5Dget_space_status(id, &status));
    REQUIRE((status == H5D_SPACE_STATUS_NOT_ALLOCATED) == model.allocated.empty());
  }
  REQUIRE(model.has_chunks(iterate(id).chunks));
}

}  // namespace writer
