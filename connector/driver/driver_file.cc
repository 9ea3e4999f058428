#include "connector/driver/driver_file.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "freespace/registry.h"
#include "freespace/seal.h"

namespace h5jet::driver {
namespace {

constinit std::atomic<std::uint64_t> forks{0};

[[gnu::constructor]] void count_forks() {
  pthread_atfork([] { ++forks; }, nullptr, nullptr);
}

int descriptor_of(H5FD_t& file) {
  void* handle = nullptr;
  return file.cls->get_handle(&file, H5P_DEFAULT, &handle) < 0 ? -1 : *static_cast<int*>(handle);
}

}  // namespace

haddr_t allocate_at_end(H5FD_t& file, H5FD_mem_t type, hsize_t size, hsize_t alignment) noexcept {
  const haddr_t end = file.cls->get_eoa(&file, type);
  const hsize_t padding = (alignment - end % alignment) % alignment;
  if (end > file.maxaddr || padding > file.maxaddr - end || size > file.maxaddr - end - padding) return HADDR_UNDEF;
  return file.cls->set_eoa(&file, type, end + padding + size) < 0 ? HADDR_UNDEF : end + padding;
}

DriverFile::DriverFile(H5FD_t& file, bool fresh) noexcept
    : file_(file),
      fresh_(fresh),
      descriptor_(descriptor_of(file)),
      was_sealed_(freespace::is_sealed(descriptor_)),
      process_(getpid()),
      forks_(forks) {}

bool DriverFile::claim_first_open() noexcept { return !std::exchange(opened_, true); }

bool DriverFile::arm(const freespace::HoleCheck& check) {
  if (!disk_.emplace(descriptor_).is_regular_file()) return false;
  const freespace::ClassList classes = freespace::configured_classes().classes;
  reclaimer_.emplace(*disk_, classes, freespace::Range::between(base(), end()), fresh_, was_sealed_ ? nullptr : check);
  // HDF5 would pad from the end of the file and keep that padding as its own, wherever the driver then allocates.
  if (!fresh_) alignment_ = std::max<hsize_t>(1, std::exchange(file_.alignment, 1));
  return true;
}

// After a fork both processes hold HDF5's free lists and either may close last, so neither may record or cut anything.
bool DriverFile::active() noexcept {
  if (forks_ != forks || process_ != getpid()) stop(SpaceCounter::stopped_fork);
  return reclaimer_ && !reclaimer_->stopped();
}

void DriverFile::stop(SpaceCounter why) noexcept {
  if (reclaimer_) reclaimer_->stop(why);
}

std::uint64_t DriverFile::usable_size(freespace::Range hole) const noexcept {
  const std::uint64_t aligned =
      freespace::Range::between(freespace::round_up(hole.offset, alignment_), hole.end()).size;
  const std::uint64_t threshold = std::max<std::uint64_t>(file_.threshold, 1);
  return aligned >= threshold ? aligned : std::min(hole.size, threshold - 1);
}

void DriverFile::adopt(freespace::Range hole) noexcept {
  if (active()) reclaimer_->adopt({hole.offset + base(), hole.size});
}

void DriverFile::learn(std::vector<freespace::Range> holes, const freespace::HoleCheck& check) noexcept {
  for (freespace::Range& hole : holes) hole.offset += base();
  if (active()) reclaimer_->learn(std::move(holes), end(), check);
}

haddr_t DriverFile::allocate(H5FD_mem_t type, hsize_t size) noexcept {
  const hsize_t alignment = size >= file_.threshold ? alignment_ : 1;
  if (planned_) stop(SpaceCounter::stopped_error);
  if (reclaimer_) reclaimer_->forget();
  // A fresh file has no holes that HDF5 does not know, so it is laid out as stock HDF5 would.
  const bool metadata = type != H5FD_MEM_DRAW && type != H5FD_MEM_GHEAP;
  if (!fresh_ && active()) {
    std::uint64_t new_end = end();
    highest_end_ = std::max(highest_end_, new_end);
    if (const auto offset = reclaimer_->allocate({size, alignment, 0, metadata}, new_end)) {
      return file_.cls->set_eoa(&file_, type, new_end) < 0 ? HADDR_UNDEF : *offset;
    }
  }
  const haddr_t offset = allocate_at_end(file_, type, size, alignment);
  if (metadata || offset >= highest_end_) return offset;
  return disk_->zero(freespace::Range::between(offset, std::min<std::uint64_t>(offset + size, highest_end_)))
             ? offset
             : HADDR_UNDEF;
}

// HDF5 can fill one of its own holes without asking the driver, but it must then write what refers to it.
void DriverFile::wrote(H5FD_mem_t type, haddr_t address, bool succeeded) noexcept {
  const bool superblock = type == H5FD_MEM_SUPER && address == base();
  if (!succeeded || (planned_ && !superblock)) stop(SpaceCounter::stopped_error);
  if (reclaimer_ && !superblock) reclaimer_->forget();
}

bool DriverFile::takes_over_truncate(bool closing) noexcept {
  if (!closing || !flushed_for_close_ || planned_ || !active()) return false;
  const std::optional<std::uint64_t> new_end = reclaimer_->plan_close(end());
  planned_ = new_end && file_.cls->set_eoa(&file_, H5FD_MEM_DEFAULT, *new_end) >= 0;
  return planned_;
}

bool DriverFile::finish_close() noexcept {
  active();
  if (!reclaimer_) return true;
  const bool stored = reclaimer_->finish_close();
  if (reclaimer_->left_sound()) freespace::seal(descriptor_);
  return stored;
}

}  // namespace h5jet::driver
