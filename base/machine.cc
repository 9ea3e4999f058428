#include "base/machine.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process_tree.h"
#include "base/small_file.h"
#include "base/text.h"
#include "base/values.h"

namespace h5jet {
namespace {

// The folders of the process's cgroup and of all its parents, in version 2 and in version 1 for `controller`.
// A container that mounts its own cgroup at the top has only the last of them.
std::vector<std::filesystem::path> cgroup_folders(const Environment& environment, std::string_view controller) {
  std::vector<std::filesystem::path> folders;
  const std::string memberships = read_small_file(environment.root / "proc/self/cgroup").value_or("");
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');  // id:controllers:path, and the path may hold colons
    if (fields.size() < 3) continue;
    std::filesystem::path folder = environment.root / "sys/fs/cgroup";
    if (!fields[1].empty()) {
      if (std::ranges::count(split(fields[1], ','), controller) == 0) continue;
      folder /= controller;
    }
    folders.push_back(folder);
    const std::filesystem::path cgroup = line.substr(fields[0].size() + fields[1].size() + 2);
    for (const std::filesystem::path& name : cgroup.relative_path()) {
      if (!name.empty()) folders.push_back(folder /= name);
    }
  }
  return folders;
}

// One of the numbers in a cgroup's file. There is none where the file says "max" or -1.
std::optional<std::uint64_t> number_in(const std::filesystem::path& path, std::size_t position = 0) {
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

unsigned cpu_quota(const Environment& environment) {
  std::uint64_t limit = UINT_MAX;
  const auto obey = [&](std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
    if (quota && period) limit = std::min(limit, ((*quota - 1) / *period) + 1);
  };
  for (const std::filesystem::path& folder : cgroup_folders(environment, "cpu")) {
    obey(number_in(folder / "cpu.max", 0), number_in(folder / "cpu.max", 1));
    obey(number_in(folder / "cpu.cfs_quota_us"), number_in(folder / "cpu.cfs_period_us"));
  }
  return static_cast<unsigned>(limit);
}

// A sandbox may refuse to tell the affinity.
unsigned own_cpus(const Environment& environment) {
  return environment.cpus.any() ? static_cast<unsigned>(environment.cpus.count()) : environment.online_cpus;
}

struct Ranks {
  unsigned count = 1;              // on this node
  const char* variable = nullptr;  // the environment variable that gave the count
};

std::optional<Ranks> announced_ranks(const Environment& environment) {
  // Open MPI, Hydra (MPICH and Intel MPI), MVAPICH and Cray. Check them before Slurm, which counts only their daemons.
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "PMI_LOCAL_SIZE"}) {
    if (const auto ranks = parse_integer(environment.variable(name), 1, UINT_MAX)) {
      return Ranks{.count = static_cast<unsigned>(*ranks), .variable = name};
    }
  }
  // The job's task counts are also set for a batch script, which runs alone; only srun sets the step's.
  const char* name = "SLURM_STEP_TASKS_PER_NODE";
  const std::uint64_t node = parse_integer(environment.variable("SLURM_NODEID")).value_or(0);
  const auto tasks = slurm_tasks(environment.variable(name), node);
  return tasks ? std::optional(Ranks{.count = static_cast<unsigned>(*tasks), .variable = name}) : std::nullopt;
}

// Finds the nearest ancestor whose environment lacks `variable`. That skips wrapper scripts, which inherit it from the
// launcher. Finds nothing if the rank has its own PID namespace.
std::optional<pid_t> find_launcher(const ProcessTree& tree, std::string_view variable) {
  for (auto status = tree.status(ProcessTree::kSelf); status && status->parent != 0;
       status = tree.status(status->parent)) {
    if (!tree.started_with(status->parent, variable)) return status->parent;
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t memory_limit(const Environment& environment) {
  std::uint64_t limit = environment.ram_bytes;
  for (const std::filesystem::path& folder : cgroup_folders(environment, "memory")) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      limit = std::min(limit, number_in(folder / file).value_or(limit));
    }
  }
  return limit;
}

unsigned cpus_per_process(const Environment& environment, unsigned processes) {
  const unsigned quota = cpu_quota(environment);
  const unsigned own = own_cpus(environment);
  const std::optional<Ranks> ranks = announced_ranks(environment);
  if (!ranks || processes == 1) return std::min(own, quota) / processes;

  // The launcher's affinity covers the whole job, however it binds the ranks. Dividing it evenly works even before the
  // other ranks start. If several ranks are bound to the same CPUs, divide those CPUs among them instead.
  const ProcessTree tree(environment.root);
  const std::optional<pid_t> launcher = find_launcher(tree, ranks->variable);
  if (!launcher) return std::min(own, std::min(environment.online_cpus, quota) / processes);
  const unsigned of_job = std::max(own, static_cast<unsigned>(environment.affinity_of(*launcher).count()));
  const unsigned uncrowded = std::max(cpus_among(environment, tree.children(*launcher)), own / processes);
  return std::min(uncrowded, std::min(of_job, quota) / processes);
}

unsigned cpus_among(const Environment& environment, std::span<const pid_t> peers) {
  const auto sharing =
      std::ranges::count_if(peers, [&](pid_t peer) { return environment.affinity_of(peer) == environment.cpus; });
  return own_cpus(environment) / std::max(static_cast<unsigned>(sharing), 1U);
}

unsigned ranks_on_node(const Environment& environment) {
  const std::optional<Ranks> ranks = announced_ranks(environment);
  return ranks ? ranks->count : 1;
}

}  // namespace h5jet
