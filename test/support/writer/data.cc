// Operations that read, write and resize.
#include <algorithm>

#include "test/support/writer/sequence.h"

namespace writer {
namespace {

// A data transform is h5jet's plainest reason to go native.
Id transforming(const char* expression) {
  Id list(H5Pcreate(H5P_DATASET_XFER));
  MUST(H5Pset_data_transform(list, expression));
  return list;
}

}  // namespace

// Runs of every length, so that a rewritten chunk may grow, shrink or keep its stored size.
std::vector<int> Sequence::random_values(std::size_t count) {
  std::vector<int> values(count);
  const auto run = dice_.pick<std::size_t>({1, 3, count});
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = i % run == 0 ? static_cast<int>(dice_.below(kValueLimit - 1)) : values[i - 1];
  }
  return values;
}

// A call on several datasets is served or left as a whole.
void Sequence::count_write(std::initializer_list<const Dataset*> datasets) {
  bool servable = true;
  bool fits = true;
  for (const Dataset* dataset : datasets) {
    const Format& format = dataset->format;
    servable = servable && format.plain() && !format.filters.empty();
    if (swmr_ && (format.keeps_size() || dataset->model.single())) servable = false;
    fits = fits && volume(dataset->model.chunk) * H5Tget_size(format.type) <= fitting_bytes_;
  }
  ++tally_[!servable ? "writes_to_leave" : fits ? "writes_to_serve" : "writes_that_may_not_fit"];
}

void Sequence::write_to(hid_t id, Dataset& dataset, const Selection& selection, hid_t transfer, int added) {
  const Selection memory = select_in_memory(dice_, selection);
  const hid_t type = dice_.one_in(3) || added != 0 ? H5T_NATIVE_INT
                     : dice_.one_in(4)             ? random_memory_type(dice_, dataset.format)
                                                   : dataset.format.type;
  const std::vector<int> values = random_values(H5Sget_simple_extent_npoints(memory.space));
  note(std::to_string(selection.indices.size()) + " from " + std::to_string(selection.indices[0]));
  MUST(H5Dwrite(id, type, memory.space, selection.space, transfer, to_bytes(values, type).data()));
  for (std::size_t i = 0; i < memory.indices.size(); ++i) {
    dataset.model.set(selection.indices[i], values[memory.indices[i]] + added);
  }
}

void Sequence::read_from(hid_t id, const Dataset& dataset, const Selection& selection, hid_t transfer) {
  const Selection memory = select_in_memory(dice_, selection);
  const hid_t type = dice_.one_in(2) || transfer != H5P_DEFAULT ? H5T_NATIVE_INT : dataset.format.type;
  // HDF5 leaves the buffer as it is where a dataset that never fills has no chunk.
  std::vector<int> expected(H5Sget_simple_extent_npoints(memory.space), dataset.format.never_fills ? 0 : kValueLimit);
  Bytes buffer = to_bytes(expected, type);
  MUST(H5Dread(id, type, memory.space, selection.space, transfer, buffer.data()));
  const std::vector<int> found = to_values(buffer, type);
  for (std::size_t i = 0; i < memory.indices.size(); ++i) {
    const int value = expected[memory.indices[i]] = dataset.model.values[selection.indices[i]];
    if (found[memory.indices[i]] == value) continue;
    throw std::runtime_error("element " + std::to_string(selection.indices[i]) + " is " +
                             std::to_string(found[memory.indices[i]]) + ", not " + std::to_string(value));
  }
  REQUIRE(found == expected);
}

void Sequence::read_all(hid_t id, const Dataset& dataset) { read_from(id, dataset, select_all(dataset.model.extent)); }

// HDF5 transforms only what it finds in a chunk, and so not always the fill value.
void Sequence::read_all_transformed(Dataset& dataset) {
  read_from(handle(dataset), dataset, select_all(dataset.model.extent), transforming("x+0"));
}

bool Sequence::write() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr) return false;
  const Selection selection = select_in_file(dice_, dataset->model);
  write_to(handle(*dataset), *dataset, selection);
  count_write({dataset});
  return true;
}

// Finishes chunks piece by piece, which sends them to the encoders.
bool Sequence::write_rows() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr) return false;
  const Model& model = dataset->model;
  Shape start(model.extent.size());
  Shape count = model.extent;
  const std::size_t row = model.values.size() / model.extent[0];
  for (const hsize_t step = 1 + model.extent[0] / 6; start[0] < model.extent[0]; start[0] += step) {
    count[0] = std::min(step, model.extent[0] - start[0]);
    Selection rows{simple_space(model.extent), {}};
    MUST(H5Sselect_hyperslab(rows.space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    for (std::size_t i = 0; i < count[0] * row; ++i) rows.indices.push_back(start[0] * row + i);
    write_to(handle(*dataset), *dataset, rows);
    count_write({dataset});
  }
  return true;
}

bool Sequence::write_several() {
  const std::array pair{any_with_values(), any_with_values()};
  if (pair[0] == nullptr || pair[1] == nullptr || pair[0] == pair[1] || pair[0]->file != pair[1]->file) return false;
  std::array<hid_t, 2> ids{};
  std::array<std::vector<int>, 2> values;
  std::array<const void*, 2> buffers{};
  for (const int i : {0, 1}) {
    ids[i] = handle(*pair[i]);
    values[i] = random_values(pair[i]->model.values.size());
    buffers[i] = values[i].data();
    for (std::size_t index = 0; index < values[i].size(); ++index) pair[i]->model.set(index, values[i][index]);
  }
  std::array<hid_t, 2> types{H5T_NATIVE_INT, H5T_NATIVE_INT};
  std::array<hid_t, 2> all{H5S_ALL, H5S_ALL};
  MUST(H5Dwrite_multi(2, ids.data(), types.data(), all.data(), all.data(), H5P_DEFAULT, buffers.data()));
  count_write({pair[0], pair[1]});
  return true;
}

bool Sequence::write_transformed() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr) return false;
  const Selection selection = select_in_file(dice_, dataset->model);
  write_to(handle(*dataset), *dataset, selection, transforming("x+1"), 1);
  ++tally_["writes_to_leave"];
  return true;
}

bool Sequence::read() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr) return false;
  const Model& model = dataset->model;
  const hid_t id = handle(*dataset);
  REQUIRE(extent_of(id) == model.extent);
  read_from(id, *dataset, dice_.one_in(2) ? select_all(model.extent) : select_in_file(dice_, model));
  return true;
}

bool Sequence::read_transformed() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr) return false;
  read_all_transformed(*dataset);
  return true;
}

void Sequence::resize(Dataset& dataset, const Shape& extent) {
  for (const hsize_t length : extent) note(std::to_string(length));
  MUST(H5Dset_extent(handle(dataset), extent.data()));
  dataset.model.resize(extent);
}

bool Sequence::grow() {
  Dataset* dataset = any_dataset();
  if (dataset == nullptr || dataset->model.values.size() > 4000) return false;
  const Model& model = dataset->model;
  Shape extent = model.extent;
  for (std::size_t d = 0; d < extent.size(); ++d) {
    if (dice_.one_in(2)) extent[d] = std::min<hsize_t>(model.limit[d], extent[d] + dice_.between(1, model.chunk[d]));
  }
  if (extent == model.extent) return false;
  resize(*dataset, extent);
  return true;
}

// Some dimensions may grow at the same time.
bool Sequence::shrink() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr || swmr_) return false;
  Shape extent = dataset->model.extent;
  const std::size_t shrunk = dice_.below(extent.size());
  for (std::size_t d = 0; d < extent.size(); ++d) {
    if (d != shrunk && dice_.one_in(4)) extent[d] = std::min(dataset->model.limit[d], extent[d] + 1);
  }
  extent[shrunk] = dice_.below(extent[shrunk]);
  if (dataset->model.single() && extent[shrunk] == 0) return false;  // stock HDF5 keeps the freed chunk's address
  remove_view(dataset->view);
  dataset->model.may_have_more = true;
  resize(*dataset, extent);
  return true;
}

bool Sequence::can_use_view(const Dataset& dataset) const {
  if (mounted_ && dataset.file == 1) return false;  // HDF5 would look for the source from the parent's root
  return dataset.linked() && !dataset.format.never_fills && !swmr_;
}

// Makes the view if there is none. Returns false if it cannot be used now.
bool Sequence::open_view(Dataset& dataset) {
  if (!can_use_view(dataset)) return false;
  View& view = dataset.view;
  if (view.path.empty()) make_view(dataset);
  // HDF5 opens a source in another file with the weak degree, which must match the one that the file has.
  if (view.file != dataset.file && degree_ != H5F_CLOSE_WEAK) return false;
  if (view.id < 0) view.id = MUST(H5Dopen2(root(view.file), view.path.c_str(), H5P_DEFAULT));
  return true;
}

void Sequence::read_view(const Dataset& dataset, const Selection& selection) {
  std::vector<int> values(selection.indices.size());
  const Id memory = simple_space({values.size()});
  MUST(H5Dread(dataset.view.id, H5T_NATIVE_INT, memory, selection.space, H5P_DEFAULT, values.data()));
  for (std::size_t i = 0; i < values.size(); ++i) {
    REQUIRE(dataset.model.values[dataset.source_index(selection.indices[i])] == values[i]);
  }
}

bool Sequence::use_view() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr || !open_view(*dataset)) return false;
  View& view = dataset->view;
  const Model shown{.extent = view.extent, .chunk = dataset->model.chunk};
  Selection selection = select_in_file(dice_, shown);
  if (H5Sget_select_type(selection.space) == H5S_SEL_POINTS) {  // virtual datasets take no points
    selection.indices = select_all(view.extent).indices;
    MUST(H5Sselect_all(selection.space));
  }
  const bool writes = dice_.one_in(2);
  note(writes ? "write" : "read");
  if (writes) {
    const std::vector<int> values = random_values(selection.indices.size());
    const Id memory = simple_space({values.size()});
    const hid_t type = dataset->format.type;  // stock HDF5 does not convert on the way through a view
    MUST(H5Dwrite(view.id, type, memory, selection.space, H5P_DEFAULT, to_bytes(values, type).data()));
    ++tally_["writes_to_leave"];
    for (std::size_t i = 0; i < values.size(); ++i) {
      dataset->model.set(dataset->source_index(selection.indices[i]), values[i]);
    }
  } else {
    read_view(*dataset, selection);
  }
  if (dice_.one_in(3)) close_view(view);
  return true;
}

}  // namespace writer
