#include "tools/file_check.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <stdexcept>

#include "base/messages.h"
#include "freespace/posix_disk.h"
#include "freespace/superblock.h"
#include "tools/process.h"

namespace h5jet::tools {
namespace {

bool is_locked(int descriptor) {
  const std::string locking = variable("HDF5_USE_FILE_LOCKING");
  return locking != "FALSE" && locking != "0" && flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// For a file with no superblock that can be read.
const char* fault_by_signature(int descriptor) {
  std::array<char, 128> bytes{};
  const ssize_t size = pread(descriptor, bytes.data(), bytes.size(), 0);
  if (size <= 0) return " cannot be read";
  const std::string_view start(bytes.data(), size);
  constexpr std::string_view kSignature = "\211HDF\r\n\032\n";
  if (kSignature.starts_with(start.substr(0, kSignature.size()))) {
    return start.size() < bytes.size() ? " is truncated inside its superblock" : " has a damaged superblock";
  }
  if (start.starts_with("CDF")) return " is not an HDF5 file but classic netCDF, which `nccopy -k nc4` converts";
  return " is not an HDF5 file";
}

}  // namespace

void check_file(const std::string& path) {
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw std::runtime_error("cannot open " + path + ": " + error_text(errno));
  const std::unique_ptr<int, void (*)(int*)> closer(&descriptor, [](int* opened) { close(*opened); });

  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    throw std::runtime_error(path + (S_ISDIR(status.st_mode) ? " is a directory" : " is not a regular file"));
  }
  if (is_locked(descriptor)) throw std::runtime_error(path + " is locked: another process has it open for writing");
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size == 0) throw std::runtime_error(path + " is empty");
  const auto allocated = freespace::read_allocated_range(freespace::PosixDisk(descriptor));
  if (!allocated) throw std::runtime_error(path + fault_by_signature(descriptor));
  if (allocated->end() > size) {
    throw std::runtime_error(path + " is truncated: it has " + std::to_string(size) + " of " +
                             std::to_string(allocated->end()) + " bytes");
  }
}

}  // namespace h5jet::tools
