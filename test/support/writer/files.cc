// Operations that flush, mount, close and reopen files.
#include <algorithm>

#include "test/support/writer/sequence.h"
#include "test/support/writer/snapshot.h"

namespace writer {

void Sequence::create_files() {
  latest_format_ = !dice_.one_in(3);
  user_block_ = dice_.one_in(8);
  in_memory_ = !user_block_ && dice_.one_in(10);
  locking_ = dice_.one_in(3);
  note(std::string(latest_format_ ? "latest" : "earliest") + (user_block_ ? " user_block" : "") +
       (in_memory_ ? " core" : "") + (locking_ ? "" : " no_locking"));
  MUST(H5Pset_file_locking(access_, locking_, true));
  MUST(H5Pset_libver_bounds(access_, latest_format_ ? H5F_LIBVER_V110 : H5F_LIBVER_EARLIEST, H5F_LIBVER_V110));
  if (in_memory_) MUST(H5Pset_fapl_core(access_, 4096, true));
  choose_access();
  const Id creation = timeless_list(H5P_FILE_CREATE);
  if (user_block_) MUST(H5Pset_userblock(creation, 512));
  for (const int index : {0, 1}) files_[index].name = std::to_string(seed_) + "-closed" + std::to_string(index) + ".h5";
  for (const int index : {0, 1}) {
    const hid_t id = files_[index].id = MUST(H5Fcreate(files_[index].name.c_str(), H5F_ACC_TRUNC, creation, access_));
    MUST(H5Lcreate_external(files_[1 - index].name.c_str(), "/", id, "other", H5P_DEFAULT, H5P_DEFAULT));
  }
  const Id mount_point(H5Gcreate2(files_[0].id, "mount", H5P_DEFAULT, timeless_list(H5P_GROUP_CREATE), H5P_DEFAULT));
}

void Sequence::choose_access() {
  degree_ = dice_.pick({H5F_CLOSE_WEAK, H5F_CLOSE_WEAK, H5F_CLOSE_SEMI, H5F_CLOSE_STRONG});
  note("degree " + std::to_string(degree_));
  MUST(H5Pset_fclose_degree(access_, degree_));
}

hid_t Sequence::file(int index) {
  File& file = files_[index];
  if (file.id < 0) {
    note("(open file " + std::to_string(index) + ")");
    file.id = MUST(H5Fopen(file.name.c_str(), H5F_ACC_RDWR, access_));
  }
  return file.id;
}

// As a location, the id of a mounted file stands for its parent's root.
Id Sequence::root(int index) {
  if (mounted_ && index == 1) return Id(H5Gopen2(file(0), "mount", H5P_DEFAULT));
  MUST(H5Iinc_ref(file(index)));
  return Id(file(index));
}

// With objects still open wherever the degree allows it.
void Sequence::close_files() {
  const auto close_objects = [this] {
    for (Dataset& dataset : datasets_) {
      close_native_handle(dataset.native);
      std::vector<hid_t> ids{std::exchange(dataset.view.id, H5I_INVALID_HID),
                             std::exchange(dataset.anonymous_group, H5I_INVALID_HID)};
      for (const Handle& handle : std::exchange(dataset.handles, {})) ids.push_back(handle.id);
      for (const hid_t id : ids) {
        if (id >= 0 && H5Iis_valid(id) > 0) MUST(H5Oclose(id));
      }
    }
  };
  if (degree_ == H5F_CLOSE_SEMI || dice_.one_in(2)) {
    note("objects first");
    close_objects();
  }
  const int first = dice_.one_in(2) ? 1 : 0;
  for (const int index : {first, 1 - first}) {
    if (files_[index].id >= 0) MUST(H5Fclose(std::exchange(files_[index].id, H5I_INVALID_HID)));
  }
  close_objects();
  mounted_ = has_mounted_ = swmr_ = false;
  forget_unreachable();
  REQUIRE(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP) == 0);
}

bool Sequence::reopen_files() {
  if (datasets_.empty()) return false;
  close_files();
  ++tally_["close_degree_" + std::to_string(degree_)];
  snapshot(dice_.one_in(3) ? 1 : 0);
  choose_access();
  return true;
}

// Its open datasets, and those that the other file leads to, go on being written.
bool Sequence::close_one_file() {
  const int index = dice_.one_in(2) ? 1 : 0;
  if (degree_ != H5F_CLOSE_WEAK || mounted_ || swmr_ || files_[index].id < 0) return false;
  const auto unlinked = [&](const Dataset& dataset) { return dataset.file == index && !dataset.linked(); };
  if (std::any_of(datasets_.begin(), datasets_.end(), unlinked)) return false;  // H5Olink needs the same file id
  note(std::to_string(index));
  for (Dataset& dataset : datasets_) {
    for (Handle& handle : dataset.handles) handle.foreign |= dataset.file == index;
  }
  MUST(H5Fclose(std::exchange(files_[index].id, H5I_INVALID_HID)));
  return true;
}

bool Sequence::toggle_mount() {
  if (swmr_) return false;
  mounted_ = !mounted_;
  has_mounted_ = true;
  const hid_t parent = file(0);
  MUST(mounted_ ? H5Fmount(parent, "mount", file(1), H5P_DEFAULT) : H5Funmount(parent, "mount"));
  return true;
}

// Stock HDF5 flushes only the datasets that were opened through the file id that it is given.
void Sequence::close_foreign_handles(int file) {
  for (Dataset& dataset : datasets_) {
    if (dataset.file != file || !dataset.linked()) continue;
    std::erase_if(dataset.handles,
                  [](const Handle& handle) { return handle.foreign && MUST(H5Dclose(handle.id)) >= 0; });
    close_view(dataset.view);
    close_native_handle(dataset.native);
  }
}

bool Sequence::flush() {
  Dataset* dataset = any_dataset();
  if (dataset == nullptr) return false;
  const std::size_t kind = dice_.below(5);
  note("kind " + std::to_string(kind));
  // Now and then stock HDF5 1.14 fails to flush an extensible array by itself.
  const Shape& limit = dataset->model.limit;
  if (kind < 2 && latest_format_ && std::count(limit.begin(), limit.end(), H5S_UNLIMITED) == 1) return false;
  if (kind >= 2) close_foreign_handles(dataset->file);
  if (kind < 2) {
    // These two leave the rest of the file's metadata in memory, so stock HDF5 may not find its way in a copy.
    const hid_t id = handle(*dataset);
    MUST(kind == 0 ? H5Dflush(id) : H5Oflush(id));
  } else if (kind == 2 && mounted_) {
    MUST(H5Fflush(file(1 - dataset->file), H5F_SCOPE_GLOBAL));
    snapshot(dataset->file);
  } else {
    const bool by_dataset = kind == 3 && !dataset->handles.empty() && !dataset->handles[0].foreign;
    MUST(H5Fflush(by_dataset ? dataset->handles[0].id : file(dataset->file), H5F_SCOPE_LOCAL));
    snapshot(dataset->file);
  }
  return true;
}

bool Sequence::take_image() {
  if (user_block_ || latest_format_) return false;  // stock HDF5 leaves a newer superblock's checksum wrong
  const int index = dice_.one_in(3) ? 1 : 0;
  close_foreign_handles(index);
  MUST(H5Fflush(file(index), H5F_SCOPE_LOCAL));
  Bytes image(MUST(H5Fget_file_image(file(index), nullptr, 0)));
  MUST(H5Fget_file_image(file(index), image.data(), image.size()));
  const std::string name = snapshot_name();
  save(name, image.data(), image.size());
  expect(name, index);
  return true;
}

bool Sequence::refresh() {
  Dataset* dataset = any_dataset();
  if (dataset == nullptr || !dataset->linked() || dataset->handles.size() != 1 || dataset->view.id >= 0) return false;
  close_native_handle(dataset->native);
  MUST(H5Drefresh(handle(*dataset)));
  return true;
}

// On both files, until they are next closed.
bool Sequence::start_swmr() {
  if (datasets_.empty() || !latest_format_ || in_memory_ || mounted_ || swmr_) return false;
  if (std::any_of(datasets_.begin(), datasets_.end(), [](const Dataset& dataset) { return !dataset.linked(); })) {
    return false;
  }
  for (Dataset& dataset : datasets_) {
    close_view(dataset.view);
    close_native_handle(dataset.native);
    // Stock HDF5 can reopen only one plain handle for each dataset.
    const bool plain = dataset.handles.size() == 1 && !dataset.handles[0].foreign && !has_mounted_;
    if (!plain) close_all_handles(dataset);
  }
  for (const int index : {0, 1}) MUST(H5Fstart_swmr_write(file(index)));
  swmr_ = true;
  snapshot(0);
  return true;
}

std::string Sequence::snapshot_name() { return std::to_string(seed_) + "-" + std::to_string(snapshots_++) + ".h5"; }

void Sequence::snapshot(int file) {
  const std::string name = snapshot_name();
  note("(" + name + ")");
  const Bytes bytes = load(files_[file].name);
  save(name, bytes.data(), bytes.size());
  expect(name, file);
}

void Sequence::expect(const std::string& name, int file) {
  std::string lines;
  for (const Dataset& dataset : datasets_) {
    if (dataset.file == file && dataset.linked()) lines += expectation(dataset.path(), dataset.model);
  }
  save(name + ".expected", lines.data(), lines.size());
}

}  // namespace writer
