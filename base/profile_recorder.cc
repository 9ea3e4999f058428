#include "base/profile_recorder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <string>

#include "base/messages.h"
#include "base/mutex.h"
#include "base/once.h"
#include "base/share.h"

namespace h5jet::profile {
namespace {

// 0 if the kernel does not say.
std::uint64_t start_of_this_process() {
  constexpr int kFieldsAfterName = 20;  // up to `starttime`; see proc_pid_stat(5)
  std::array<char, 1024> text{};
  const int descriptor = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return 0;
  const ssize_t size = read(descriptor, text.data(), text.size() - 1);
  close(descriptor);
  const char* field = size > 0 ? std::strrchr(text.data(), ')') : nullptr;
  for (int i = 0; i < kFieldsAfterName && field != nullptr; ++i) field = std::strchr(field + 1, ' ');
  return field == nullptr ? 0 : std::strtoull(field, nullptr, 10) * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

// A write to a mapped page that has no block on a full disk would end the program, as would a file beyond its rlimit.
bool reserve_blocks(int descriptor, std::size_t from, std::size_t size) {
  rlimit limit{};
  const bool allowed = getrlimit(RLIMIT_FSIZE, &limit) == 0 && from + size <= limit.rlim_cur;
  errno = allowed ? posix_fallocate(descriptor, static_cast<off_t>(from), static_cast<off_t>(size)) : EFBIG;
  return errno == 0;
}

// It keeps no descriptor open, since a program may close those that it does not know.
class Recorder {
 public:
  explicit Recorder(const char* folder) : folder_(folder == nullptr ? "" : folder) {}

  [[nodiscard]] bool is_on() const { return !folder_.empty(); }

  void add_time(Phase phase, std::uint64_t from, std::uint64_t to, std::uint64_t storage_wait) {
    const MutexLock lock(mutex_);
    if (!has_record(from)) return;
    Header& header = record_->header;
    from = std::max(from, header.first_call);
    to = std::max(to, from);
    storage_wait = std::min(storage_wait, to - from);
    header.last_call = std::max(header.last_call, to);
    from -= header.first_call;
    to -= header.first_call;
    header.timeline.add(phase, from, to, to - from - storage_wait);
    if (storage_wait > 0) header.timeline.add(kStorageWait, from, to, storage_wait);
  }

  void add_access(const Dataset& dataset, const Access& access, std::uint64_t budget) {
    const MutexLock lock(mutex_);
    if (!has_record(now())) return;
    record_->header.budget = budget;
    DatasetRow* row = row_of(dataset);
    (row != nullptr ? row->counts : record_->header.other_datasets) += access.counts;
    if (row == nullptr) return;
    if (access.extent.rank > 0) row->extent = access.extent;
    if (access.counts.reads == 0) return;
    row->read_shape.add(access.fills_box ? access.box : Shape(), 1);
    if (access.box.rank == 0 || access.box.rank != dataset.chunk.rank) return;
    ChunkMap::Point first{};
    ChunkMap::Point last{};
    for (std::size_t axis = 0; axis < std::min(access.box.rank, first.size()); ++axis) {
      first[axis] = access.corner[axis] / dataset.chunk.sizes[axis];
      last[axis] = (access.corner[axis] + access.box.sizes[axis] - 1) / dataset.chunk.sizes[axis];
    }
    row->map.add(first, last, 1);
  }

  void add_open(const Name& name, std::uint64_t time) {
    const MutexLock lock(mutex_);
    if (!has_record(now())) return;
    Header& header = record_->header;
    const std::span known(header.files.data(), header.file_count);
    const std::size_t index =
        std::ranges::find(known, name.hash(), [](const FileRow& file) { return file.name.hash(); }) - known.begin();
    if (index == header.files.size()) return;
    FileRow& file = header.files[index];
    file.name = name;
    file.opens += 1;
    file.time += time;
    if (index == known.size()) ++header.file_count;
  }

 private:
  // Starts a record at the first call, and again at the first after a fork.
  bool has_record(std::uint64_t instant) REQUIRES(mutex_) {
    if (generation_ == fork_generation()) return record_ != nullptr;
    generation_ = fork_generation();
    if (record_ != nullptr) munmap(record_, sizeof(Record));
    record_ = nullptr;
    rows_.fill(nullptr);
    path_ = folder_ + '/' + std::to_string(getpid()) + "-XXXXXX";
    const int descriptor = mkostemp(path_.data(), O_CLOEXEC);
    void* memory = descriptor >= 0 && reserve_blocks(descriptor, 0, sizeof(Header))
                       ? mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                       : MAP_FAILED;
    const int cause = errno;
    if (descriptor >= 0) close(descriptor);
    if (memory == MAP_FAILED) {
      // The folder is gone when the process has outlived the command.
      if (cause != ENOENT)
        warn("the profile leaves out process " + std::to_string(getpid()) + ": " + error_text(cause));
      return false;
    }
    record_ = static_cast<Record*>(memory);  // a new file is all zeros, as is a new record
    record_->header.process_start = start_of_this_process();
    record_->header.first_call = instant;
    record_->header.format = Header::kFormat;
    return true;
  }

  // Null if there is no room for another row.
  DatasetRow* row_of(const Dataset& dataset) REQUIRES(mutex_) {
    std::size_t place = dataset.key() % rows_.size();
    for (; rows_[place] != nullptr; place = (place + 1) % rows_.size()) {
      if (rows_[place]->dataset.key() == dataset.key()) return rows_[place];
    }
    std::uint64_t& used = record_->header.dataset_count;
    const int descriptor = used < Record::kMostDatasets ? open(path_.c_str(), O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0) return nullptr;
    const bool reserved = reserve_blocks(descriptor, sizeof(Header) + used * sizeof(DatasetRow), sizeof(DatasetRow));
    close(descriptor);
    if (!reserved) return nullptr;
    record_->datasets[used].dataset = dataset;
    return rows_[place] = &record_->datasets[used++];
  }

  const std::string folder_;
  Mutex mutex_;
  std::optional<std::uint32_t> generation_ GUARDED_BY(mutex_);
  std::string path_ GUARDED_BY(mutex_);
  Record* record_ GUARDED_BY(mutex_) = nullptr;
  std::array<DatasetRow*, 2 * Record::kMostDatasets> rows_ GUARDED_BY(mutex_){};  // a hash table, with linear probing
};

Recorder& recorder() {
  static constinit std::atomic<Recorder*> place{nullptr};
  return made_once(place, [] { return std::make_unique<Recorder>(std::getenv(kFolderVariable)); }, [](Recorder&) {});
}

// The program may look at errno after a call that failed.
void with_recorder(const auto& action) noexcept {
  const int earlier = errno;
  try {
    action(recorder());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): without memory, the figure is left out
  }
  errno = earlier;
}

}  // namespace

bool is_on() { return std::getenv(kFolderVariable) != nullptr && recorder().is_on(); }

void record_time(Phase phase, std::uint64_t from, std::uint64_t to, std::uint64_t storage_wait) noexcept {
  with_recorder([&](Recorder& recorder) { recorder.add_time(phase, from, to, storage_wait); });
}

void record_access(const Dataset& dataset, const Access& access) noexcept {
  with_recorder([&](Recorder& recorder) { recorder.add_access(dataset, access, current_share().budget); });
}

void record_open(std::string_view file, std::uint64_t time) noexcept {
  with_recorder([&](Recorder& recorder) { recorder.add_open(Name(file), time); });
}

}  // namespace h5jet::profile
