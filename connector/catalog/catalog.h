// Which file and dataset each of the native connector's pointers stands for.
//
// State is made lazily, and any of it that has no handle may be forgotten: a new one only has to
// check the cached chunks again. HDF5 runs one call at a time, so nothing here is locked; but a file driver can call
// back into HDF5, so hold a dataset by its shared pointer across any I/O.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/disk_room.h"
#include "connector/catalog/file_writes.h"
#include "connector/describe/file.h"
#include "connector/host/native.h"
#include "engine/storage/storage_speed.h"

namespace h5jet::dataset {
class DatasetIo;
}  // namespace h5jet::dataset

namespace h5jet::catalog {

struct Dataset;
using DatasetPtr = std::shared_ptr<Dataset>;

struct File {
  unsigned long number = 0;
  std::vector<void*> handles;  // seen opened and not yet closed; none for a file reached by an external link
  std::map<host::Token, DatasetPtr> datasets;
  std::optional<describe::File> description;  // set by the time that it has a dataset
  std::optional<std::uint64_t> name_hash;
  std::shared_ptr<engine::StorageSpeed> speed = std::make_shared<engine::StorageSpeed>();
  DiskRoom room;
  FileWrites writes;
  bool addresses_checked = false;     // a chunk has read the same with pread as through HDF5
  bool refuses_merged_reads = false;  // its driver has failed one, or cut it short
  bool has_driver_error = false;      // in the present call
  bool has_unseen_writes = false;     // perhaps: HDF5 may have made some that `writes` does not know of
  bool reuses_holes = false;          // under reclaim=on
};

struct Dataset {
  std::shared_ptr<File> file;
  host::Token token{};
  std::vector<void*> handles;
  bool reopened = false;                   // all its handles were closed, and it has not been used since
  bool is_damaged = false;                 // HDF5's memory of it, by a refresh, until it is closed
  describe::ChunkCache chunk_cache;        // of the first handle, as in HDF5
  std::shared_ptr<dataset::DatasetIo> io;  // null until its first use

  // These are the catalog's own.
  std::optional<std::list<DatasetPtr>::iterator> closed_at;
  std::list<DatasetPtr> spare_node{nullptr};  // for the list of closed datasets, so that closing cannot fail
  bool forgotten = false;
};

struct Handle {
  DatasetPtr dataset;
  bool close_refused = false;  // once, because chunks could not be stored
};

class Catalog {
 public:
  Catalog() = default;
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  ~Catalog();

  File& add_file_handle(void* pointer, unsigned long number);
  void remove_file_handle(void* pointer) noexcept;
  [[nodiscard]] std::shared_ptr<File> file_of_handle(void* pointer) const;
  [[nodiscard]] std::shared_ptr<File> file_numbered(unsigned long number) const;

  // Made if need be. It lasts until it has had a handle or a dataset, and has none left.
  std::shared_ptr<File> make_file(unsigned long number);

  [[nodiscard]] Handle* find(void* pointer);
  Handle& add_handle(void* pointer, const host::Identity& identity);
  // A dataset that is kept with no handle left joins the closed ones.
  void remove_handle(void* pointer, bool keep_dataset) noexcept;

  [[nodiscard]] DatasetPtr dataset_named(const host::Identity& identity) const;
  void forget(Dataset& dataset) noexcept;

  [[nodiscard]] const std::map<unsigned long, std::shared_ptr<File>>& files() const { return files_; }

  // It allocates nothing, so `visit` must not open or close anything.
  template <typename Visit>
  void for_each_dataset(const Visit& visit) const {
    for (const auto& [number, file] : files_) {
      for (const auto& [token, dataset] : file->datasets) visit(*dataset);
    }
  }

  // Copies, because using a dataset can change the catalog.
  [[nodiscard]] std::vector<DatasetPtr> datasets() const;
  [[nodiscard]] static std::vector<DatasetPtr> datasets_of(const File& file);
  [[nodiscard]] const std::list<DatasetPtr>& closed() const { return closed_; }  // oldest first

  // Mounting redirects a file's root, and joins files for a flush. A file counts as mounted until it closes.
  void note_mounted(unsigned long number) { mounted_.insert(number); }
  [[nodiscard]] bool is_mounted(unsigned long number) const { return mounted_.contains(number); }

 private:
  void reopen(Dataset& dataset) noexcept;
  void forget_if_unused(const File& file) noexcept;

  std::map<unsigned long, std::shared_ptr<File>> files_;
  std::unordered_map<void*, std::shared_ptr<File>> file_handles_;
  std::unordered_map<void*, Handle> handles_;
  std::list<DatasetPtr> closed_;
  std::unordered_set<unsigned long> mounted_;
  unsigned long highest_number_ = 0;
};

}  // namespace h5jet::catalog
