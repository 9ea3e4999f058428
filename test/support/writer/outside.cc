// Operations that reach a file by another way than the program's own connector.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "test/support/writer/process.h"
#include "test/support/writer/sequence.h"

namespace writer {
namespace {

Id with_native_connector(hid_t access) {
  Id list(H5Pcopy(access));
  MUST(H5Pset_vol(list, Id(H5VLget_connector_id_by_name("native")), nullptr));
  return list;
}

// HDF5 gives the chunks of an extensible array wrong coordinates, unless its unlimited dimension is the first.
bool has_reliable_addresses(const Model& model) {
  return model.limit[0] == H5S_UNLIMITED || std::count(model.limit.begin(), model.limit.end(), H5S_UNLIMITED) != 1;
}

// What to add to a chunk's address to get its offset in the file. Before 1.14.4, HDF5 leaves out the user block.
hsize_t address_base(hid_t dataset) {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  MUST(H5get_libversion(&major, &minor, &release));
  if (std::tuple(major, minor, release) >= std::tuple(1U, 14U, 4U)) return 0;
  hsize_t user_block = 0;
  MUST(H5Pget_userblock(Id(H5Fget_create_plist(Id(H5Iget_file_id(dataset)))), &user_block));
  return user_block;
}

void replace_bytes(const std::string& name, haddr_t address, const Bytes& before, const Bytes& after) {
  const int descriptor = MUST(open(name.c_str(), O_RDWR));
  Bytes found(before.size());
  REQUIRE(pread(descriptor, found.data(), found.size(), address) == std::ssize(found));
  require(found == before, "a chunk of a closed dataset is not in the file");
  REQUIRE(pwrite(descriptor, after.data(), after.size(), address) == std::ssize(after));
  MUST(close(descriptor));
}

}  // namespace

// As a writer that ignores locks would, while the file stays open here. No metadata changes, so stock HDF5 sees the new
// values once the dataset is reopened.
bool Sequence::overwrite_chunk() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr || locking_ || in_memory_ || !dataset->linked()) return false;
  const Format& format = dataset->format;
  Model& model = dataset->model;
  const Shape origin = model.chunk_of(dice_.below(model.values.size()));
  if (!format.keeps_size() || !model.allocated.contains(origin) || !has_reliable_addresses(model)) return false;
  haddr_t address = HADDR_UNDEF;
  unsigned mask = 0;
  hsize_t size = 0;
  MUST(H5Dget_chunk_info_by_coord(handle(*dataset), origin.data(), &mask, &address, &size));
  address += address_base(handle(*dataset));
  note("at " + std::to_string(address));
  read_all(handle(*dataset), *dataset);  // so that the old values are cached
  close_all_handles(*dataset);

  const Bytes before = format.encode(to_bytes(model.chunk_values(origin), format.type), 0);
  renew_chunk(model, origin);
  const Bytes after = format.encode(to_bytes(model.chunk_values(origin), format.type), 0);
  replace_bytes(files_[dataset->file].name, address, before, after);
  if (dice_.one_in(2)) read_all(handle(*dataset), *dataset);  // or else a later step is the first to look
  return true;
}

// The files are closed meanwhile, since no HDF5 notices metadata that another process changes under it.
bool Sequence::write_in_another_process() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr || !dataset->linked()) return false;
  read_all(handle(*dataset), *dataset);  // so that the old values are cached
  close_files();

  const Selection selection = select_in_file(dice_, dataset->model);
  const std::vector<int> values = random_values(selection.indices.size());
  const bool native = dice_.one_in(2);
  note(native ? "natively" : "by the same connector");
  start_child([&] {
    const Id access = native ? with_native_connector(access_) : Id(H5Pcopy(access_));
    const hid_t file = MUST(H5Fopen(files_[dataset->file].name.c_str(), H5F_ACC_RDWR, access));
    const hid_t id = MUST(H5Dopen2(file, dataset->path().c_str(), H5P_DEFAULT));
    MUST(H5Dwrite(id, H5T_NATIVE_INT, simple_space({values.size()}), selection.space, H5P_DEFAULT, values.data()));
    MUST(H5Dclose(id));
    MUST(H5Fclose(file));
  });
  wait_for_children();
  for (std::size_t i = 0; i < values.size(); ++i) dataset->model.set(selection.indices[i], values[i]);
  if (dice_.one_in(2)) read_all(handle(*dataset), *dataset);  // or else a later step is the first to look
  return true;
}

// Writes through one connector and reads through the other. The native handle often stays open for later steps.
bool Sequence::use_native_handle() {
  Dataset* dataset = any_with_values();
  if (dataset == nullptr || !dataset->linked() || swmr_ || mounted_) return false;
  NativeHandle& native = dataset->native;
  if (native.id < 0) {
    note("(open natively)");
    native.file = MUST(H5Fopen(files_[dataset->file].name.c_str(), H5F_ACC_RDWR, with_native_connector(access_)));
    native.id = MUST(H5Dopen2(native.file, dataset->path().c_str(), H5P_DEFAULT));
  }
  const Selection selection = select_in_file(dice_, dataset->model);
  if (dice_.one_in(2)) {
    note("write natively");
    write_to(native.id, *dataset, selection);
    ++tally_["writes_to_leave"];
    ++tally_["write_natively"];
    read_all(handle(*dataset), *dataset);
  } else {
    note("read natively");
    write_to(handle(*dataset), *dataset, selection);
    count_write({dataset});
    read_all(native.id, *dataset);
    ++tally_["read_natively"];
  }
  if (dice_.one_in(3)) close_native_handle(native);
  return true;
}

void Sequence::close_native_handle(NativeHandle& native) {
  if (native.id < 0) return;
  MUST(H5Dclose(std::exchange(native.id, H5I_INVALID_HID)));
  MUST(H5Fclose(std::exchange(native.file, H5I_INVALID_HID)));
}

}  // namespace writer
