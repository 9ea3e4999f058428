#include "base/file_watch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <ctime>

namespace h5jet {
namespace {

using namespace std::chrono_literals;

std::chrono::nanoseconds since_epoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

FileWatch::Change FileWatch::look(int descriptor, Age needed) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);  // first, so that the age is never overstated
  struct stat status{};
  if (fstat(descriptor, &status) != 0) {
    stamp_.reset();
    return Change::kSeen;
  }
  const Stamp stamp{status.st_size, since_epoch(status.st_mtim), since_epoch(status.st_ctim)};
  const bool same = stamp_ == stamp;
  const auto least = needed == Age::kTick && status.st_ctim.tv_nsec != 0 ? 20ms : 2000ms;
  if (same && (needed == Age::kAny || age_ >= least)) return Change::kNone;
  stamp_ = stamp;
  age_ = since_epoch(now) - stamp.changed;
  return same ? Change::kPossible : Change::kSeen;
}

bool changed_since(int descriptor, std::chrono::nanoseconds time) noexcept {
  struct stat status{};
  return descriptor >= 0 && fstat(descriptor, &status) == 0 && since_epoch(status.st_ctim) > time;
}

bool is_same_file(int descriptor, const char* path) noexcept {
  struct stat open{};
  struct stat named{};
  return fstat(descriptor, &open) == 0 && stat(path, &named) == 0 && open.st_dev == named.st_dev &&
         open.st_ino == named.st_ino;
}

bool watch_mapped_pages(int descriptor, std::uint64_t offset, std::uint64_t size) noexcept {
  return sync_file_range(descriptor, static_cast<off_t>(offset), static_cast<off_t>(size), SYNC_FILE_RANGE_WRITE) == 0;
}

bool can_watch_mapped_pages(int descriptor) noexcept {
  struct statfs system{};
  return fstatfs(descriptor, &system) == 0 && system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC &&
         system.f_type != OVERLAYFS_SUPER_MAGIC;
}

}  // namespace h5jet
