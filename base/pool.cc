#include "base/pool.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/machine.h"

namespace h5jet {
namespace {

// In the command lines of spawned workers: multiprocessing's, joblib's, and Dask's once it has set its title.
constexpr std::array<std::string_view, 3> kSpawnMarks{"--multiprocessing-fork", "popen_loky_posix", "dask worker ["};

bool is_worker(const ProcessTree& processes, pid_t process) {
  const auto status = processes.status(process);
  if (!status) return false;
  if (status->forked_without_exec) return true;
  const std::string command = processes.command_line(process);
  return std::ranges::any_of(kSpawnMarks, [&](auto mark) { return command.find(mark) != command.npos; });
}

}  // namespace

std::optional<Pool> find_pool(const ProcessTree& processes) {
  if (!is_worker(processes, ProcessTree::kSelf)) return std::nullopt;
  Pool pool;
  pool.parent = processes.status(ProcessTree::kSelf).value_or(ProcessTree::Status()).parent;
  if (pool.parent != 0) pool.workers = processes.children(pool.parent);
  std::erase_if(pool.workers, [&](pid_t child) { return !is_worker(processes, child); });
  return pool;
}

unsigned threads_of_worker(const Environment& environment, const Settings& settings, const Pool& pool,
                           unsigned divisor) {
  // A worker that pinned itself before it loaded h5jet has counted only its own CPUs. The pool divides its parent's.
  unsigned of_pool = settings.threads;
  Environment parents = environment;
  parents.cpus = environment.affinity_of(pool.parent);
  if (parents.cpus.count() > environment.cpus.count()) {
    of_pool = std::max(of_pool, cpus_per_process(parents, settings.processes));
  }
  return std::max(std::min(of_pool / divisor, cpus_among(environment, pool.workers)), 1U);
}

}  // namespace h5jet
