#include "base/pool.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "base/small_file.h"
#include "base/text.h"
#include "base/values.h"

namespace h5jet {
namespace {

constexpr std::uint64_t kForkedWithoutExec = 0x40;  // the kernel's PF_FORKNOEXEC

// In the command lines of spawned workers: multiprocessing's, joblib's, and Dask's once it has set its title.
constexpr std::array<std::string_view, 3> kSpawnMarks{"--multiprocessing-fork", "popen_loky_posix", "dask worker ["};

struct Process {
  std::string parent;
  bool is_worker = false;
};

Process look_at(const std::string& folder) {
  const std::string status = read_small_file(folder + "/stat").value_or("");
  // After the name, which may hold anything: state, parent, group, session, terminal, its group, flags.
  const auto fields = split(trim(std::string_view(status).substr(status.rfind(')') + 1)), ' ');
  if (fields.size() < 7 || fields[0] == "Z") return {};
  Process process{.parent = std::string(fields[1]),
                  .is_worker = (parse_integer(fields[6]).value_or(0) & kForkedWithoutExec) != 0};
  if (process.is_worker) return process;
  const std::string command = read_small_file(folder + "/cmdline").value_or("");
  process.is_worker = std::ranges::any_of(kSpawnMarks, [&](auto mark) { return command.find(mark) != command.npos; });
  return process;
}

}  // namespace

unsigned workers_in_pool(const std::string& root) {
  const std::string processes = root + "/proc/";
  const Process self = look_at(processes + "self");
  if (!self.is_worker) return 0;

  // Each thread of the parent lists the children that it started.
  const std::string threads = processes + self.parent + "/task/";
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(threads.c_str()), closedir);
  unsigned workers = 0;
  while (const dirent* thread = listing ? readdir(listing.get()) : nullptr) {
    if (thread->d_name[0] == '.') continue;
    const std::string children = read_small_file(threads + thread->d_name + "/children").value_or("");
    for (const std::string_view child : split(children, ' ')) {
      if (!trim(child).empty() && look_at(processes + std::string(child)).is_worker) ++workers;
    }
  }
  return std::max(workers, 1U);
}

}  // namespace h5jet
