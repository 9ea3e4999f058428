#include "freespace/posix_disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

namespace h5jet::freespace {
namespace {

constexpr const char* kHintName = "user.h5jet.ledger";
constexpr std::uint64_t kPunchedWhenZeroed = 16 * kMiB;  // writing so many zeros takes longer than a punch
constexpr std::uint64_t kBytesPerStatBlock = 512;

constinit std::array<std::byte, 256 * kKiB> zeros{};  // not const, so that it takes no room in the library

std::optional<struct stat> status_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? std::optional(status) : std::nullopt;
}

template <typename Span, typename Call>
bool transfer(Call call, int descriptor, std::uint64_t offset, Span bytes) {
  while (!bytes.empty()) {
    const ssize_t done = TEMP_FAILURE_RETRY(call(descriptor, bytes.data(), bytes.size(), offset));
    if (done <= 0) return false;
    bytes = bytes.subspan(done);
    offset += done;
  }
  return true;
}

}  // namespace

PosixDisk::PosixDisk(int descriptor) : descriptor_(descriptor) {
  if (const auto status = status_of(descriptor)) {
    regular_ = S_ISREG(status->st_mode);
    // Network file systems give their preferred transfer size here, which can be many megabytes.
    block_size_ = std::clamp<std::uint64_t>(status->st_blksize, kBytesPerStatBlock, 128 * kKiB);
  }
}

bool PosixDisk::read(std::uint64_t offset, Bytes bytes) const { return transfer(pread, descriptor_, offset, bytes); }

bool PosixDisk::write(std::uint64_t offset, ConstBytes bytes) { return transfer(pwrite, descriptor_, offset, bytes); }

Range PosixDisk::skip_hole(Range range) const {
  const off_t data = lseek(descriptor_, range.offset, SEEK_DATA);
  if (data < 0) return errno == ENXIO ? Range{} : range;
  return Range::between(data, range.end());
}

bool PosixDisk::zero(Range range) {
  const auto status = status_of(descriptor_);
  if (!status) return false;
  range = Range::between(range.offset, std::min<std::uint64_t>(range.end(), status->st_size));
  if (range.size <= block_size_) return write(range.offset, ConstBytes(zeros).first(range.size));

  if (range.size >= kPunchedWhenZeroed) punch(whole_blocks(range, block_size_));
  const off_t position = lseek(descriptor_, 0, SEEK_CUR);  // an HDF5 built without pread relies on it
  // Steps start at one block and double, since a punched hole has data only at its ends.
  for (std::uint64_t step = block_size_; !range.empty(); step = std::min<std::uint64_t>(2 * step, zeros.size())) {
    range = skip_hole(range);
    const std::uint64_t size = std::min(range.size, step - range.offset % block_size_);
    if (!write(range.offset, ConstBytes(zeros).first(size))) break;
    range = Range::between(range.offset + size, range.end());
  }
  lseek(descriptor_, position, SEEK_SET);
  return range.empty();
}

std::uint64_t PosixDisk::punch(Range blocks) {
  if (!can_punch_ || blocks.empty() || skip_hole(blocks).empty()) return 0;
  const auto before = status_of(descriptor_);
  if (fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, blocks.offset, blocks.size) != 0) {
    can_punch_ = errno != EOPNOTSUPP && errno != ENOSYS;
    return 0;
  }
  const auto after = status_of(descriptor_);
  if (!before || !after || after->st_blocks > before->st_blocks) return 0;
  return (before->st_blocks - after->st_blocks) * kBytesPerStatBlock;
}

bool PosixDisk::grow_to(std::uint64_t size) {
  const auto status = status_of(descriptor_);
  return status && (static_cast<std::uint64_t>(status->st_size) >= size || ftruncate(descriptor_, size) == 0);
}

bool PosixDisk::shrink_to(std::uint64_t size) {
  const auto status = status_of(descriptor_);
  return status && (static_cast<std::uint64_t>(status->st_size) <= size || ftruncate(descriptor_, size) == 0);
}

SyncResult PosixDisk::sync() {
  if (TEMP_FAILURE_RETRY(fdatasync(descriptor_)) == 0) return SyncResult::done;
  return errno == EINVAL || errno == ENOSYS || errno == EOPNOTSUPP ? SyncResult::unsupported : SyncResult::lost_writes;
}

std::vector<std::byte> PosixDisk::hint() const {
  std::vector<std::byte> bytes(64);
  bytes.resize(std::max<ssize_t>(0, fgetxattr(descriptor_, kHintName, bytes.data(), bytes.size())));
  return bytes;
}

void PosixDisk::set_hint(ConstBytes bytes) {
  if (bytes.empty()) {
    fremovexattr(descriptor_, kHintName);
  } else {
    fsetxattr(descriptor_, kHintName, bytes.data(), bytes.size(), 0);
  }
}

}  // namespace h5jet::freespace
