// The private folder in which a program's processes keep their records, and the sum of those.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/profile_record.h"

namespace h5jet::profile {

struct FileSummary {
  FileRow row;
  std::uint64_t processes = 0;  // that opened it
};

struct Summary {
  std::uint64_t wall_time = 0;
  std::size_t processes = 0;         // that called HDF5
  std::uint64_t process_time = 0;    // the sum of their lifetimes
  Timeline timeline;                 // from the start of the run
  std::vector<DatasetRow> datasets;  // the slowest first
  Counts other_datasets;
  std::vector<FileSummary> files;
  std::uint64_t smallest_budget = UINT64_MAX;  // of the processes that read or wrote

  // Of the process with the largest set of chunks that it decoded again and again because they exceed its budget.
  std::uint64_t thrashed_bytes = 0;
  std::uint64_t thrashed_budget = 0;
};

// How many chunks the extent has along an axis; 1 for an axis that it lacks.
std::uint64_t chunks_along(const DatasetRow& row, std::size_t axis);

// Removes the folder when it is destroyed.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Notes which processes still run, since one that is killed cannot record its own end.
  void note_running();

  // The run lasted from the folder's creation until now.
  [[nodiscard]] Summary summarize() const;

 private:
  struct Sighting {
    std::uint64_t time = 0;
    bool has_ended = false;
  };

  std::filesystem::path path_;
  std::uint64_t start_ = now();
  std::map<std::string, Sighting> last_seen_;  // by the record's name
};

}  // namespace h5jet::profile
