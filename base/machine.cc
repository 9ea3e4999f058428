#include "base/machine.h"

#include <algorithm>
#include <climits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/small_file.h"
#include "base/text.h"
#include "base/values.h"

namespace h5jet {
namespace {

// The folders of the process's cgroup and of all its parents, in version 2 and in version 1 for `controller`.
// A container that mounts its own cgroup at the top has only the last of them.
std::vector<std::string> cgroup_folders(const Surroundings& surroundings, std::string_view controller) {
  std::vector<std::string> folders;
  const std::string memberships = read_small_file(surroundings.root + "/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');  // id:controllers:path, and the path may hold colons
    if (fields.size() < 3) continue;
    std::string folder = surroundings.root + "/sys/fs/cgroup/";
    if (!fields[1].empty()) {
      if (std::ranges::count(split(fields[1], ','), controller) == 0) continue;
      folder.append(controller).append("/");
    }
    folders.push_back(folder);
    for (const std::string_view name : split(line.substr(fields[0].size() + fields[1].size() + 2), '/')) {
      if (!name.empty()) folders.push_back(folder.append(name).append("/"));
    }
  }
  return folders;
}

// One of the numbers in a cgroup's file. There is none where the file says "max" or -1.
std::optional<std::uint64_t> number_in(const std::string& path, std::size_t position = 0) {
  const std::string text = read_small_file(path).value_or("");
  const auto words = split(trim(text), ' ');
  return position < words.size() ? parse_integer(words[position], 1) : std::nullopt;
}

// Slurm lists the tasks of every node of a step, as in "4(x3),2".
std::optional<std::uint64_t> slurm_tasks(std::string_view list, std::uint64_t node) {
  for (const std::string_view group : split(list, ',')) {
    const std::size_t repeat = group.find("(x");
    std::uint64_t nodes = 1;
    if (repeat != std::string_view::npos && group.ends_with(')')) {
      nodes = parse_integer(group.substr(repeat + 2, group.size() - repeat - 3)).value_or(1);
    }
    if (node < nodes) return parse_integer(group.substr(0, repeat), 1, UINT_MAX);
    node -= nodes;
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t memory_limit(const Surroundings& surroundings) {
  std::uint64_t limit = surroundings.ram_bytes;
  for (const std::string& folder : cgroup_folders(surroundings, "memory")) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      limit = std::min(limit, number_in(folder + file).value_or(limit));
    }
  }
  return limit;
}

unsigned cpu_limit(const Surroundings& surroundings) {
  std::uint64_t limit = surroundings.allowed_cpus;
  const auto obey = [&](std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
    if (quota && period) limit = std::min(limit, ((*quota - 1) / *period) + 1);
  };
  for (const std::string& folder : cgroup_folders(surroundings, "cpu")) {
    obey(number_in(folder + "cpu.max", 0), number_in(folder + "cpu.max", 1));
    obey(number_in(folder + "cpu.cfs_quota_us"), number_in(folder + "cpu.cfs_period_us"));
  }
  return static_cast<unsigned>(limit);
}

unsigned ranks_on_node(const Surroundings& surroundings) {
  // Open MPI, Hydra (MPICH and Intel MPI), MVAPICH and Cray. They go before Slurm, which sees only their daemons.
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "PMI_LOCAL_SIZE"}) {
    if (const auto ranks = parse_integer(surroundings.variable(name), 1, UINT_MAX)) {
      return static_cast<unsigned>(*ranks);
    }
  }
  // The job's task counts are also set for a batch script, which runs alone; only srun sets the step's.
  const std::uint64_t node = parse_integer(surroundings.variable("SLURM_NODEID")).value_or(0);
  return static_cast<unsigned>(slurm_tasks(surroundings.variable("SLURM_STEP_TASKS_PER_NODE"), node).value_or(1));
}

}  // namespace h5jet
