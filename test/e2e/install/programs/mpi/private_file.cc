// One rank writes a compressed file of its own while all ranks work on a shared one. So only that rank has deferred
// chunks, and whatever h5jet does about them must not reach the shared file.
//
//   private_file collective|independent RANK
//
// The first word says how the shared file's metadata is read. Leaves private-STEP.h5 for each step.
#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "shared_file.h"

namespace {

struct Open {
  hid_t file = H5I_INVALID_HID;
  hid_t dataset = H5I_INVALID_HID;

  void close_dataset() {
    if (dataset >= 0) MUST(H5Dclose(dataset));
    dataset = H5I_INVALID_HID;
  }
  void close() {
    close_dataset();
    if (file >= 0) MUST(H5Fclose(file));
    file = H5I_INVALID_HID;
  }
};

hid_t create_compressed(hid_t file, const char* name) {
  const hid_t space = H5Screate_simple(1, &kLength, nullptr);
  const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  MUST(H5Pset_chunk(creation, 1, &kChunk));
  MUST(H5Pset_deflate(creation, 1));
  const hid_t dataset = MUST(H5Dcreate2(file, name, H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT));
  MUST(H5Pclose(creation));
  MUST(H5Sclose(space));
  return dataset;
}

void transfer_collectively(hid_t dataset) {
  const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  MUST(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
  MUST(write_from(5, dataset, transfer));
  MUST(read_sum(dataset, transfer));
  MUST(H5Pclose(transfer));
}

void copy(hid_t file, const char* from, const char* to) {
  MUST(H5Ocopy(file, from, file, to, H5P_DEFAULT, H5P_DEFAULT));
}

void fork_and_wait() {
  if (MUST(fork()) == 0) _exit(0);
  int status = 0;
  if (wait(&status) < 0 || status != 0) give_up("the child failed");
}

// A virtual dataset and an external link, which both lead back to "x". HDF5 opens them without MPI.
void read_indirectly(hid_t file) {
  std::array<char, 100> name{};
  MUST(H5Fget_name(file, name.data(), name.size()));
  MUST(H5Lcreate_external(name.data(), "x", file, "link", H5P_DEFAULT, H5P_DEFAULT));
  const hid_t space = H5Screate_simple(1, &kLength, nullptr);
  const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  MUST(H5Pset_virtual(creation, space, ".", "x", space));
  const hid_t view = MUST(H5Dcreate2(file, "view", H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT));
  for (const hid_t dataset : {view, MUST(H5Dopen2(file, "link", H5P_DEFAULT))}) {
    if (read_sum(dataset) != kLength * 2 + kLength * (kLength - 1) / 2) give_up("wrong values");
    MUST(H5Dclose(dataset));
  }
  MUST(H5Pclose(creation));
  MUST(H5Sclose(space));
}

}  // namespace

int main(int count, char** words) {
  MPI_Init(&count, &words);
  if (count != 3) give_up("usage: private_file collective|independent RANK");
  const bool collective_metadata = std::string(words[1]) == "collective";
  const bool lone = this_rank() == std::stoi(words[2]);
  Open shared;
  Open own;

  const auto alone = [&](const std::string& what, const std::function<void()>& work) {
    if (!lone) return;
    work_alone(what);
    work();
    work_alone("");
  };
  // Makes `work` the first thing to happen after the lone rank's last write.
  const auto step = [&](const std::string& name, const std::function<void()>& work) {
    shared.file = open_shared(true, collective_metadata);
    shared.dataset = MUST(H5Dopen2(shared.file, "compressed", H5P_DEFAULT));
    alone("writing before " + name, [&] {
      own.file = MUST(H5Fcreate(("private-" + name + ".h5").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
      own.dataset = create_compressed(own.file, "x");
      MUST(write_from(1, own.dataset));
      MUST(H5Fflush(own.file, H5F_SCOPE_GLOBAL));
      MUST(write_from(2, own.dataset));
    });
    work();
    alone("closing after " + name, [&] { own.close(); });
    shared.close();
    log_with_counts(name);
  };
  const auto lone_step = [&](const std::string& name, const std::function<void()>& work) {
    step(name, [&] { alone(name, work); });
  };

  step("flush", [&] { MUST(H5Fflush(shared.file, H5F_SCOPE_LOCAL)); });
  step("flush_globally", [&] { MUST(H5Fflush(shared.file, H5F_SCOPE_GLOBAL)); });
  step("flush_by_dataset", [&] { MUST(H5Fflush(shared.dataset, H5F_SCOPE_LOCAL)); });
  step("copy", [&] { copy(shared.file, "contiguous", "copy"); });
  step("delete", [&] { MUST(H5Ldelete(shared.file, "copy", H5P_DEFAULT)); });
  step("create", [&] { MUST(H5Dclose(create_compressed(shared.file, "new"))); });
  step("transfer", [&] { transfer_collectively(shared.dataset); });
  step("resize", [&] { MUST(H5Dset_extent(shared.dataset, &kLength)); });
  step("storage_size", [&] { H5Dget_storage_size(shared.dataset); });
  step("follow_link", [&] { MUST(H5Dclose(MUST(H5Dopen2(shared.file, "external", H5P_DEFAULT)))); });
  step("close_dataset", [&] { shared.close_dataset(); });
  step("close", [&] { shared.close(); });
  step("reopen", [&] {
    shared.close();
    shared.file = open_shared(false, collective_metadata);
  });
  lone_step("own_flush", [&] { MUST(H5Dflush(own.dataset)); });
  lone_step("own_copy", [&] { copy(own.file, "x", "copy"); });
  lone_step("own_links", [&] { read_indirectly(own.file); });
  lone_step("own_delete", [&] {
    MUST(H5Dclose(create_compressed(own.file, "gone")));
    MUST(H5Ldelete(own.file, "gone", H5P_DEFAULT));
  });
  lone_step("fork", fork_and_wait);
  MPI_Finalize();
}
