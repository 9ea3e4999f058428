#include "tools/page_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace h5jet::tools {

std::vector<std::filesystem::path> open_files() {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (std::stoi(entry.path().filename()) <= STDERR_FILENO) continue;
    const std::filesystem::path file = std::filesystem::read_symlink(entry);
    if (std::filesystem::is_regular_file(file)) files.push_back(file);
  }
  return files;
}

void evict(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  int error = errno;
  if (descriptor >= 0) {
    fdatasync(descriptor);  // the kernel keeps dirty pages
    error = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    close(descriptor);
  }
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot make " + file.string() + " cold");
}

}  // namespace h5jet::tools
