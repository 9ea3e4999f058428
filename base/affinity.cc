#include "base/affinity.h"

#include <sched.h>

#include <array>

namespace h5jet {
namespace {

using KernelSet = std::array<cpu_set_t, CpuSet().size() / CPU_SETSIZE>;

}  // namespace

CpuSet own_affinity() noexcept { return affinity_of(0); }

CpuSet affinity_of(pid_t process) noexcept {
  KernelSet mask{};
  CpuSet cpus;
  if (sched_getaffinity(process, sizeof mask, mask.data()) != 0) return cpus;
  for (int cpu = 0, left = CPU_COUNT_S(sizeof mask, mask.data()); left > 0; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof mask, mask.data())) continue;
    cpus[cpu] = true;
    --left;
  }
  return cpus;
}

void set_affinity(pthread_t thread, const CpuSet& cpus) noexcept {
  KernelSet mask{};
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (cpus[cpu]) CPU_SET_S(cpu, sizeof mask, mask.data());
  }
  pthread_setaffinity_np(thread, sizeof mask, mask.data());
}

}  // namespace h5jet
