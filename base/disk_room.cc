#include "base/disk_room.h"

#include <sys/prctl.h>
#include <sys/quota.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/bytes.h"

namespace h5jet {
namespace {

// A margin for HDF5's metadata and for other writers. `check` also doubles the bytes that are wanted.
constexpr std::uint64_t kSpareDiskBytes = 16 * kMiB;
constexpr std::uint64_t kBytesBetweenLooks = 256 * kKiB;
constexpr auto kTimeBetweenLooks = std::chrono::milliseconds(10);

// Lustre, GPFS, BeeGFS and PanFS fail a write that exceeds a quota, and show quotas only to their own tools.
constexpr std::array<std::uint32_t, 4> kHiddenQuotas{0x0BD00BD0, 0x47504653, 0x19830326, 0xAAD7AAEA};

std::uint64_t left_of(std::uint64_t limit, std::uint64_t used) { return limit - std::min(limit, used); }

std::uint64_t left_in_quota(int descriptor, int kind, unsigned id) {
  constexpr long kQuotactlFd = 443;  // on every architecture; older headers lack its name
  constexpr std::uint64_t kBlock = 1024;
  dqblk quota{};
  if (syscall(kQuotactlFd, descriptor, QCMD(static_cast<unsigned>(Q_GETQUOTA), kind), id, &quota) != 0)
    return UINT64_MAX;
  // A soft limit becomes a hard one when its grace period ends.
  const std::uint64_t limit = quota.dqb_bsoftlimit != 0 ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit;
  return limit == 0 ? UINT64_MAX : left_of(limit * kBlock, quota.dqb_curspace);
}

std::optional<std::uint64_t> ask_free_bytes(int descriptor) {
  struct statfs system{};
  if (fstatfs(descriptor, &system) != 0 || system.f_blocks == 0) return std::nullopt;
  if (std::ranges::count(kHiddenQuotas, static_cast<std::uint32_t>(system.f_type)) > 0) return std::nullopt;
  const std::uint64_t free = system.f_bavail * system.f_frsize;
  if (prctl(PR_GET_SECCOMP) != 0) return free;  // a seccomp filter may kill a process that calls quotactl_fd
  return std::min(
      {free, left_in_quota(descriptor, USRQUOTA, geteuid()), left_in_quota(descriptor, GRPQUOTA, getegid())});
}

}  // namespace

DiskRoom::Verdict DiskRoom::check(int descriptor, std::uint64_t wanted, std::uint64_t added,
                                  const std::function<std::uint64_t()>& file_end) noexcept {
  const std::uint64_t needed = (2 * std::min(wanted, UINT64_MAX / 4)) + kSpareDiskBytes;
  added_ += added;
  const auto now = std::chrono::steady_clock::now();
  if (now >= expires_ || added_ >= kBytesBetweenLooks) {
    const int earlier_error = errno;
    free_bytes_ = descriptor < 0 ? std::nullopt : ask_free_bytes(descriptor);
    rlimit size{};
    const bool limited = getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur != RLIM_INFINITY;
    if (limited && free_bytes_) free_bytes_ = std::min(*free_bytes_, left_of(size.rlim_cur, file_end()));
    errno = earlier_error;
    added_ = 0;
    expires_ = now + kTimeBetweenLooks;
  }
  if (!free_bytes_) return Verdict::kUnknown;
  return *free_bytes_ >= needed ? Verdict::kAssured : Verdict::kShort;
}

}  // namespace h5jet
