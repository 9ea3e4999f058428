// Operations that create, open, close, link and copy datasets.
#include <algorithm>

#include "test/support/writer/sequence.h"

namespace writer {
namespace {

constexpr std::size_t kMostDatasets = 4;

}  // namespace

// The first free name, so that a new dataset often has both the name and the address of a deleted one.
std::string Sequence::unused_link(int file) {
  for (int number = 0;; ++number) {
    std::string link = "link" + std::to_string(number);
    const auto has_it = [&](const Dataset& dataset) { return dataset.file == file && dataset.group == link; };
    if (std::none_of(datasets_.begin(), datasets_.end(), has_it)) return link;
  }
}

bool Sequence::create() {
  if (datasets_.size() >= kMostDatasets || swmr_) return false;
  Dataset dataset{.number = datasets_made_++, .file = dice_.one_in(3) ? 1 : 0};
  const Id creation = random_dataset(dice_, dataset.format, dataset.model);
  const Id space = simple_space(dataset.model.extent, dataset.model.limit.data());
  const hid_t type = dataset.format.type;
  const Id root = this->root(dataset.file);
  const bool anonymous = dice_.one_in(5);
  if (!anonymous) dataset.group = unused_link(dataset.file);
  hid_t id = H5I_INVALID_HID;
  if (dice_.one_in(3)) {
    const Id list = timeless_list(H5P_GROUP_CREATE);
    const hid_t group = MUST(anonymous ? H5Gcreate_anon(root, list, H5P_DEFAULT)
                                       : H5Gcreate2(root, dataset.group.c_str(), H5P_DEFAULT, list, H5P_DEFAULT));
    dataset.name = "member";
    id = H5Dcreate2(group, "member", type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (anonymous) dataset.anonymous_group = group;
    if (!anonymous) MUST(H5Gclose(group));
  } else {
    id = anonymous ? H5Dcreate_anon(root, type, space, creation, H5P_DEFAULT)
                   : H5Dcreate2(root, dataset.group.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  }
  dataset.handles.push_back({MUST(id)});

  note("#" + std::to_string(dataset.number) + " in " + std::to_string(dataset.file) + dataset.path());
  for (std::size_t d = 0; d < dataset.model.extent.size(); ++d) {
    note(std::to_string(dataset.model.extent[d]) + "/" + std::to_string(dataset.model.chunk[d]) +
         (dataset.model.limit[d] == H5S_UNLIMITED ? "+" : ""));
  }
  for (const H5Z_filter_t filter : dataset.format.filters) note("filter " + std::to_string(filter));
  if (dataset.format.never_fills) note("never_fills");
  if (dataset.model.allocates_early) note("early");
  H5D_chunk_index_t index = H5D_CHUNK_IDX_NTYPES;
  MUST(H5Dget_chunk_index_type(id, &index));
  ++tally_["index_" + std::to_string(index)];
  datasets_.push_back(std::move(dataset));
  return true;
}

hid_t Sequence::open(Dataset& dataset) {
  const Id access(H5Pcreate(H5P_DATASET_ACCESS));
  if (dice_.one_in(4)) {
    const auto bytes = dice_.pick<std::size_t>({0, 2000, 1 << 20});
    MUST(H5Pset_chunk_cache(access, 7, bytes, dice_.pick({0.0, 0.5, 1.0})));
  }
  // HDF5 follows an external link with the weak degree, which must match the one that the file has.
  const bool external = degree_ == H5F_CLOSE_WEAK && !swmr_ && dataset.linked() && dice_.one_in(3);
  const Id start = root(external ? 1 - dataset.file : dataset.file);
  const std::string path = dataset.linked() ? (external ? "other" : ".") + dataset.path() : dataset.name;
  note("(open " + path + ")");
  if (external || (mounted_ && dataset.file == 1)) ++tally_[external ? "open_by_external_link" : "open_by_mount"];
  const hid_t location = dataset.linked() ? hid_t{start} : dataset.anonymous_group;
  dataset.handles.push_back({MUST(H5Dopen2(location, path.c_str(), access)), external});
  return dataset.handles.back().id;
}

hid_t Sequence::handle(Dataset& dataset) {
  return dataset.handles.empty() ? open(dataset) : dataset.handles[dice_.below(dataset.handles.size())].id;
}

bool Sequence::open_handle() {
  Dataset* dataset = any_dataset();
  if (dataset == nullptr || dataset->handles.size() >= 3) return false;
  if (!dataset->linked() && dataset->anonymous_group < 0) return false;
  open(*dataset);
  return true;
}

bool Sequence::close_handle() {
  Dataset* dataset = any_dataset();
  if (dataset == nullptr) return false;
  if (dataset->anonymous_group >= 0 && dice_.one_in(3)) {
    note("its group");
    MUST(H5Gclose(std::exchange(dataset->anonymous_group, H5I_INVALID_HID)));
    dataset->deleted = true;
    return true;
  }
  if (dataset->handles.empty()) return false;
  std::swap(dataset->handles[dice_.below(dataset->handles.size())], dataset->handles.back());
  MUST(H5Dclose(dataset->handles.back().id));
  dataset->handles.pop_back();
  return true;
}

void Sequence::close_all_handles(Dataset& dataset) {
  for (const Handle& handle : std::exchange(dataset.handles, {})) MUST(H5Dclose(handle.id));
  close_view(dataset.view);
  close_native_handle(dataset.native);
}

void Sequence::forget_unreachable() {
  datasets_.remove_if([](const Dataset& dataset) {
    return !dataset.linked() && dataset.anonymous_group < 0 && dataset.handles.empty();
  });
}

// Gives an anonymous dataset or group its first name, and any other a new one.
bool Sequence::link() {
  Dataset* dataset = any_dataset();
  if (dataset == nullptr || dataset->deleted || swmr_) return false;
  remove_view(dataset->view);
  const std::string name = unused_link(dataset->file);
  const Id root = this->root(dataset->file);
  note("as " + name);
  if (!dataset->linked()) {
    const bool grouped = dataset->anonymous_group >= 0;
    MUST(H5Olink(grouped ? dataset->anonymous_group : handle(*dataset), root, name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
    if (grouped) MUST(H5Gclose(std::exchange(dataset->anonymous_group, H5I_INVALID_HID)));
  } else if (dice_.one_in(2)) {
    MUST(H5Lmove(root, dataset->group.c_str(), root, name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  } else {
    MUST(H5Lcreate_hard(root, dataset->group.c_str(), root, name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
    MUST(H5Ldelete(root, dataset->group.c_str(), H5P_DEFAULT));
  }
  dataset->group = name;
  return true;
}

// Handles that are open go on working.
bool Sequence::unlink() {
  Dataset* dataset = any_dataset();
  if (dataset == nullptr || !dataset->linked() || swmr_) return false;
  remove_view(dataset->view);
  close_native_handle(dataset->native);
  if (dice_.one_in(2)) close_all_handles(*dataset);
  MUST(H5Ldelete(root(dataset->file), std::exchange(dataset->group, {}).c_str(), H5P_DEFAULT));
  dataset->deleted = true;
  forget_unreachable();
  if (dice_.one_in(2)) create();
  return true;
}

bool Sequence::copy() {
  Dataset* source = any_dataset();
  if (source == nullptr || !source->linked() || datasets_.size() > kMostDatasets || swmr_) return false;
  Dataset copy{.number = datasets_made_++, .file = dice_.one_in(2) ? 1 : 0};
  copy.group = unused_link(copy.file);
  copy.name = source->name;
  copy.masked = source->masked;
  copy.format = source->format;
  copy.model = source->model;
  note("to #" + std::to_string(copy.number) + " in " + std::to_string(copy.file) + copy.path());
  close_all_handles(*source);  // stock HDF5 copies the chunks in its own cache wrongly
  const Id from = root(source->file);
  MUST(H5Ocopy(from, source->group.c_str(), root(copy.file), copy.group.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  datasets_.push_back(std::move(copy));
  return true;
}

void Sequence::make_view(Dataset& dataset) {
  View& view = dataset.view;
  const bool elsewhere = degree_ == H5F_CLOSE_WEAK && dice_.one_in(2);
  view = {elsewhere ? 1 - dataset.file : dataset.file, "view" + std::to_string(dataset.number), dataset.model.extent};
  note("(new view in " + std::to_string(view.file) + ")");
  const Id space = simple_space(view.extent);
  const Shape start(view.extent.size());
  MUST(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, view.extent.data(), nullptr));
  const Id list = timeless_list(H5P_DATASET_CREATE);
  const std::string source_file = elsewhere ? files_[dataset.file].name : ".";
  MUST(H5Pset_virtual(list, space, source_file.c_str(), dataset.path().substr(1).c_str(), space));
  view.id =
      MUST(H5Dcreate2(root(view.file), view.path.c_str(), dataset.format.type, space, H5P_DEFAULT, list, H5P_DEFAULT));
}

void Sequence::close_view(View& view) {
  if (view.id >= 0) MUST(H5Dclose(std::exchange(view.id, H5I_INVALID_HID)));
}

void Sequence::remove_view(View& view) {
  close_view(view);
  if (!view.path.empty()) MUST(H5Ldelete(root(view.file), std::exchange(view.path, {}).c_str(), H5P_DEFAULT));
}

}  // namespace writer
