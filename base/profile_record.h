// What one process records for `h5jet profile`. It is plain data of a fixed size, which the process keeps in a mapped
// file, so that the command can read it however the process ends. Times are nanoseconds on the clock of `now`.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/stats.h"

namespace h5jet::profile {

// Names the folder for the records. Each file's name starts with its process's id.
inline constexpr const char* kFolderVariable = "H5JET_PROFILE_FOLDER";

std::uint64_t now() noexcept;

// Where a process's time in HDF5 goes. No time counts twice.
enum Phase : std::uint8_t { kDatasetIo, kOtherCalls, kStorageWait, kPhases };

// The time of each phase in equal intervals, which double in length when the run outgrows them.
class Timeline {
 public:
  static constexpr std::size_t kIntervals = 256;

  // Spreads `time` evenly between two instants, which count from the start of the timeline.
  void add(Phase phase, std::uint64_t from, std::uint64_t to, std::uint64_t time) noexcept;
  void extend_to(std::uint64_t instant) noexcept;

  [[nodiscard]] std::uint64_t interval() const { return std::uint64_t{100'000} << doublings_; }
  [[nodiscard]] std::uint64_t at(std::size_t index, Phase phase) const { return times_[index][phase]; }
  [[nodiscard]] std::uint64_t total(Phase phase) const noexcept;

 private:
  unsigned doublings_ = 0;
  std::array<std::array<std::uint64_t, kPhases>, kIntervals> times_{};
};

// How many reads reached each part of a dataset's first two axes. A cell starts as one chunk, and doubles along an axis
// when a read falls outside the map.
class ChunkMap {
 public:
  static constexpr std::size_t kSide = 32;
  using Point = std::array<std::uint64_t, 2>;

  void add(Point first_chunk, Point last_chunk, std::uint32_t reads) noexcept;
  void add(const ChunkMap& other) noexcept;
  void extend_to(Point chunk) noexcept;

  [[nodiscard]] std::uint64_t chunks_per_cell(std::size_t axis) const { return std::uint64_t{1} << doublings_[axis]; }
  [[nodiscard]] std::uint32_t at(std::size_t first, std::size_t second) const { return cells_[first][second]; }

 private:
  std::array<unsigned, 2> doublings_{};
  std::array<std::array<std::uint32_t, kSide>, kSide> cells_{};
};

// A rank of 0 stands for no shape, or for one of more than `kMostAxes`.
struct Shape {
  static constexpr std::size_t kMostAxes = 8;

  bool operator==(const Shape&) const = default;
  [[nodiscard]] std::uint64_t elements() const noexcept;

  std::size_t rank = 0;
  std::array<std::uint64_t, kMostAxes> sizes{};
};

// Boyer and Moore's majority vote: finds the shape that most reads have, if there is one.
class ShapeVote {
 public:
  void add(const Shape& shape, std::uint64_t votes) noexcept;

  [[nodiscard]] const Shape& leader() const { return leader_; }
  [[nodiscard]] std::uint64_t lead() const { return lead_; }  // the leader has at least this many votes

 private:
  Shape leader_;
  std::uint64_t lead_ = 0;
};

// A name that is too long keeps its end, after "...".
class Name {
 public:
  Name() = default;
  explicit Name(std::string_view text) noexcept;

  [[nodiscard]] std::string_view text() const noexcept;
  [[nodiscard]] std::uint64_t hash() const { return hash_; }  // of the whole name
  [[nodiscard]] bool is_whole() const { return !shortened_; }

 private:
  std::array<char, 400> letters_{};
  std::uint64_t hash_ = 0;
  bool shortened_ = false;
};

struct Dataset {
  [[nodiscard]] std::uint64_t key() const { return file.hash() * 31 + path.hash(); }
  [[nodiscard]] std::uint64_t chunk_bytes() const { return chunk.elements() * element_size; }

  Name file;
  Name path;
  Shape chunk;
  std::uint64_t element_size = 0;
  bool filtered = false;
};

#define H5JET_LISTED(name, ...) Reason::name,
inline constexpr std::array kReasons{H5JET_REASONS(H5JET_LISTED)};
#undef H5JET_LISTED

struct Counts {
  Counts& operator+=(const Counts& other) noexcept;

  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t one_element_calls = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t time = 0;  // with the wait for storage
  std::uint64_t storage_wait = 0;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t revalidations = 0;  // misses that needed no decoding, since the stored bytes had not changed
  // These two are of the served reads of filtered chunks.
  std::uint64_t bytes_decoded = 0;
  std::uint64_t bytes_used = 0;
  std::array<std::uint64_t, kReasons.size()> native_calls{};  // by reason
};

struct DatasetRow {
  Dataset dataset;
  Shape extent;  // at the latest call
  Counts counts;
  ShapeVote read_shape;
  ChunkMap map;
};

struct FileRow {
  Name name;
  std::uint64_t opens = 0;
  std::uint64_t time = 0;  // of the opens
};

struct Header {
  static constexpr std::uint64_t kFormat = 0x68356a6574'000001;  // "h5jet" and a version
  static constexpr std::size_t kMostFiles = 128;

  std::uint64_t format = 0;  // set last
  std::uint64_t process_start = 0;
  std::uint64_t first_call = 0;  // where the timeline starts
  std::uint64_t last_call = 0;
  std::uint64_t budget = 0;
  std::uint64_t file_count = 0;
  std::uint64_t dataset_count = 0;
  Timeline timeline;
  Counts other_datasets;  // those that found no row
  std::array<FileRow, kMostFiles> files;
};

// The file ends after the last row in use.
struct Record {
  static constexpr std::size_t kMostDatasets = 1000;

  Header header;
  std::array<DatasetRow, kMostDatasets> datasets;
};

}  // namespace h5jet::profile
