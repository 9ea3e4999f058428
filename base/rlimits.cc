#include "base/rlimits.h"

#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/keys.h"
#include "base/small_file.h"
#include "base/text.h"
#include "base/values.h"

namespace h5jet {
namespace {

// glibc reserves this for each thread that calls malloc. RLIMIT_DATA counts only the part that is in use.
constexpr std::size_t kMallocArena = 64 * kMiB;

rlim_t soft_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// From a line of /proc/self/status, such as "VmSize:   1234 kB".
std::uint64_t bytes_in(std::string_view status, std::string_view key) {
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(key)) return parse_integer(split(trim(line.substr(key.size())), ' ')[0]).value_or(0) * kKiB;
  }
  return 0;
}

}  // namespace

MemoryRlimits current_rlimits() noexcept {
  return {.address_space = soft_limit(RLIMIT_AS), .data = soft_limit(RLIMIT_DATA)};
}

std::size_t thread_stack_bytes() noexcept {
  std::size_t bytes = 8 * kMiB;
  pthread_attr_t defaults;
  if (pthread_getattr_default_np(&defaults) != 0) return bytes;
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  return bytes;
}

Share share_within(const MemoryRlimits& limits, std::size_t stack_bytes, const std::filesystem::path& root) {
  const std::string status = read_small_file(root / "proc/self/status").value_or("");
  Share share{.budget = SIZE_MAX, .threads = kMostThreads};
  const auto obey = [&](rlim_t limit, std::string_view usage, std::size_t bytes_per_worker) {
    if (limit == RLIM_INFINITY) return;
    const std::uint64_t tenth = (limit - std::min<std::uint64_t>(limit, bytes_in(status, usage))) / 10;
    share.budget = std::min<std::uint64_t>(share.budget, tenth);
    share.threads = static_cast<unsigned>(std::min<std::uint64_t>(share.threads, 1 + (tenth / bytes_per_worker)));
  };
  obey(limits.address_space, "VmSize:", stack_bytes + kMallocArena);
  obey(limits.data, "VmData:", stack_bytes);
  return share;
}

}  // namespace h5jet
