#include "tools/profile_folder.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <span>
#include <stdexcept>

#include "base/messages.h"
#include "tools/process.h"

namespace h5jet::profile {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostSummedRows = 4 * Record::kMostDatasets;

pid_t process_of(const fs::path& record) {
  return static_cast<pid_t>(std::strtol(record.filename().c_str(), nullptr, 10));
}

// False for the file of a process that ended before it began its record.
bool load(const fs::path& path, Record& record) {
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&record), sizeof(Record));
  const auto size = static_cast<std::size_t>(file.gcount());
  Header& header = record.header;
  if (size < sizeof(Header) || header.format != Header::kFormat) return false;
  header.dataset_count = std::min(header.dataset_count, (size - sizeof(Header)) / sizeof(DatasetRow));
  header.file_count = std::min(header.file_count, header.files.size());
  return true;
}

// At least the size of the different chunks that were read.
double bytes_reached(const DatasetRow& row) {
  double chunks = 0;
  for (std::size_t i = 0; i < ChunkMap::kSide; ++i) {
    for (std::size_t j = 0; j < ChunkMap::kSide; ++j) chunks += row.map.at(i, j) > 0 ? 1 : 0;
  }
  double all = 1;
  for (std::size_t axis = 0; axis < row.extent.rank; ++axis) {
    all *= static_cast<double>(chunks_along(row, axis));
    chunks *= static_cast<double>(axis < 2 ? row.map.chunks_per_cell(axis) : chunks_along(row, axis));
  }
  return std::min(chunks, all) * static_cast<double>(row.dataset.chunk_bytes());
}

// A chunk that is read whole is kept from its second use, so even an ample budget decodes it twice.
void note_thrashing(const Record& record, Summary& summary) {
  constexpr double kTooManyDecodes = 2.5;
  double bytes = 0;
  for (const DatasetRow& row : std::span(record.datasets.data(), record.header.dataset_count)) {
    const double reached = bytes_reached(row);
    if (static_cast<double>(row.counts.bytes_decoded) > kTooManyDecodes * reached) bytes += reached;
  }
  if (bytes < static_cast<double>(std::max(record.header.budget, summary.thrashed_bytes))) return;
  summary.thrashed_bytes = static_cast<std::uint64_t>(bytes);
  summary.thrashed_budget = record.header.budget;
}

// Sums records, with one row for each dataset and each file.
class Merger {
 public:
  explicit Merger(std::uint64_t start) : start_(start) {}

  void add(const Record& record) {
    const Header& header = record.header;
    add(header.timeline, header.first_call - std::min(start_, header.first_call));
    summary_.other_datasets += header.other_datasets;
    for (const DatasetRow& row : std::span(record.datasets.data(), header.dataset_count)) add(row);
    for (const FileRow& file : std::span(header.files.data(), header.file_count)) add(file);
    if (header.dataset_count > 0) summary_.smallest_budget = std::min(summary_.smallest_budget, header.budget);
    note_thrashing(record, summary_);
  }

  Summary finish() && {
    std::ranges::stable_sort(summary_.datasets, std::greater(), [](const DatasetRow& row) { return row.counts.time; });
    std::ranges::stable_sort(summary_.files, std::greater(), [](const FileSummary& file) { return file.row.opens; });
    return std::move(summary_);
  }

 private:
  void add(const Timeline& timeline, std::uint64_t offset) {
    for (std::size_t i = 0; i < Timeline::kIntervals; ++i) {
      const std::uint64_t from = offset + i * timeline.interval();
      for (const Phase phase : {kDatasetIo, kOtherCalls, kStorageWait}) {
        const std::uint64_t time = timeline.at(i, phase);
        if (time > 0) summary_.timeline.add(phase, from, from + timeline.interval(), time);
      }
    }
  }

  void add(const DatasetRow& row) {
    const auto known = datasets_.find(row.dataset.key());
    if (known != datasets_.end()) {
      DatasetRow& sum = summary_.datasets[known->second];
      if (row.extent.elements() > sum.extent.elements()) sum.extent = row.extent;
      sum.counts += row.counts;
      sum.read_shape.add(row.read_shape.leader(), row.read_shape.lead());
      sum.map.add(row.map);
    } else if (datasets_.size() < kMostSummedRows) {
      datasets_[row.dataset.key()] = summary_.datasets.size();
      summary_.datasets.push_back(row);
    } else {
      summary_.other_datasets += row.counts;
    }
  }

  void add(const FileRow& file) {
    if (!files_.contains(file.name.hash()) && files_.size() == kMostSummedRows) return;
    const auto [place, is_new] = files_.try_emplace(file.name.hash(), files_.size());
    if (is_new) summary_.files.push_back({.row = {.name = file.name}});
    FileSummary& sum = summary_.files[place->second];
    sum.row.opens += file.opens;
    sum.row.time += file.time;
    ++sum.processes;
  }

  std::uint64_t start_;
  Summary summary_;
  std::map<std::uint64_t, std::size_t> datasets_;  // places in the summary, by key
  std::map<std::uint64_t, std::size_t> files_;
};

}  // namespace

std::uint64_t chunks_along(const DatasetRow& row, std::size_t axis) {
  const Shape& chunk = row.dataset.chunk;
  if (axis >= std::min(chunk.rank, row.extent.rank)) return 1;
  return std::max<std::uint64_t>(1, (row.extent.sizes[axis] + chunk.sizes[axis] - 1) / chunk.sizes[axis]);
}

Folder::Folder() {
  const std::string chosen = tools::variable("TMPDIR");
  const fs::path parent = fs::absolute(chosen.empty() ? "/tmp" : chosen);
  std::string name = parent / "h5jet-profile-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::runtime_error("cannot make a folder in " + parent.string() + ": " + error_text(errno));
  }
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Folder::note_running() {
  std::error_code ignored;
  for (const fs::path& record : fs::directory_iterator(path_, ignored)) {
    Sighting& seen = last_seen_[record.filename()];
    seen.has_ended = seen.has_ended || kill(process_of(record), 0) != 0;
    if (!seen.has_ended) seen.time = now();
  }
}

Summary Folder::summarize() const {
  const std::uint64_t end = now();
  Merger merger(start_);
  std::map<std::pair<pid_t, std::uint64_t>, std::uint64_t> ends;  // by id and start, which an exec keeps
  const auto record = std::make_unique<Record>();
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(path_, ignored)) {
    if (!load(path, *record)) continue;
    merger.add(*record);
    const Header& header = record->header;
    const auto seen = last_seen_.find(path.filename());
    const bool knows_start = header.process_start != 0 && header.process_start <= header.first_call;
    std::uint64_t& last = ends[{process_of(path), knows_start ? header.process_start : header.first_call}];
    last = std::max({last, header.last_call, seen == last_seen_.end() ? 0 : seen->second.time});
  }
  Summary summary = std::move(merger).finish();
  summary.wall_time = end - start_;
  summary.timeline.extend_to(summary.wall_time);
  summary.processes = ends.size();
  for (const auto& [process, last] : ends)
    summary.process_time += last - std::min(last, std::max(process.second, start_));
  return summary;
}

}  // namespace h5jet::profile
