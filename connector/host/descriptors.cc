#include "connector/host/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace h5jet::host {

Descriptors count_descriptors() noexcept {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return {};
  const int lowest = open("/", O_PATH | O_CLOEXEC);
  if (lowest < 0) return {.limit = files.rlim_cur};
  close(lowest);
  return {.limit = files.rlim_cur, .spare = files.rlim_cur - lowest};
}

}  // namespace h5jet::host
