#include "base/sources.h"

#include <gmock/gmock.h>

#include <map>

#include "base/bytes.h"
#include "base/keys.h"
#include "base/machine.h"
#include "base/small_file.h"
#include "test/unit/base/fake_machine.h"

namespace h5jet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(FakeMachine, LaterSourcesOverrideEarlierOnes) {
  root.write("plugins/plugins.cfg", "budget=1M\nthreads=3\nw0=0.5");
  root.write("my.cfg", "threads=4\nw0=0.25");
  root.write("work/plugins.cfg", "strict=on");
  variables = {{"H5JET_CONFIG", root.path() + "/my.cfg"}, {"H5JET_OPTIONS", "w0=1"}};
  const Settings settings = load();
  EXPECT_THAT(settings.problems, IsEmpty());
  EXPECT_EQ(settings.budget, kMiB);
  EXPECT_EQ(settings.threads, 4U);
  EXPECT_EQ(settings.w0, 1);
  EXPECT_FALSE(settings.strict);

  variables["H5JET_OPTIONS"] = "budget=auto,threads=AUTO";
  EXPECT_EQ(load().budget, kGiB);
  EXPECT_EQ(load().threads, 16U);
}

TEST_F(FakeMachine, AnUnreadableConfigIsAProblem) {
  variables["H5JET_CONFIG"] = root.path() + "/absent.cfg";
  EXPECT_THAT(load().problems, ElementsAre(HasSubstr("H5JET_CONFIG: cannot read " + variables["H5JET_CONFIG"])));
  variables["H5JET_CONFIG"] = root.path();
  EXPECT_THAT(load().problems, ElementsAre(HasSubstr("Is a directory")));
}

TEST_F(FakeMachine, TheShippedConfigAndTheManualHaveEveryKey) {
  const std::string shipped = read_small_file(H5JET_SOURCE_DIR "/plugins.cfg").value();
  const std::string manual = read_small_file(H5JET_SOURCE_DIR "/docs/settings.md").value();
  for (const Key& key : keys()) {
    EXPECT_THAT(shipped, HasSubstr(std::string(key.name) + " ="));
    EXPECT_NE(manual.find('`' + std::string(key.name) + '`'), std::string::npos) << key.name;
  }
}

TEST_F(FakeMachine, TheShippedConfigHoldsTheDefaults) {
  const Settings defaults = load();
  environment.plugin_folder = H5JET_SOURCE_DIR;
  const auto values = [](const Settings& s) {
    return std::tuple(s.budget, s.threads, s.w0, s.read_ahead, s.write_behind, s.strict, s.stats, s.problems);
  };
  EXPECT_EQ(values(load()), values(defaults));
}

TEST_F(FakeMachine, TheStatsPathBecomesAbsolute) {
  const auto resolve = [this](const std::string& path) {
    variables = {{"H5JET_OPTIONS", "stats=" + path}, {"HOME", "/home/me"}};
    return load().stats;
  };
  environment.working_folder = "/data/50%pure";
  EXPECT_EQ(resolve("s.%p"), "/data/50%%pure/s.%p");
  EXPECT_EQ(resolve("~/s"), "/home/me/s");
  EXPECT_EQ(resolve("/s"), "/s");
  EXPECT_EQ(resolve("stderr"), "stderr");
}

TEST_F(FakeMachine, TheBudgetIsATenthOfMemoryUpToOneGiB) {
  EXPECT_EQ(load().budget, kGiB);
  environment.ram_bytes = 5 * kGiB;
  EXPECT_EQ(load().budget, 512 * kMiB);
}

TEST_F(FakeMachine, CgroupV2LimitsIncludeTheParents) {
  root.write("proc/self/cgroup", "0::/jobs/a:b/step\n");
  root.write("sys/fs/cgroup/jobs/memory.max", "2000000000\n");
  root.write("sys/fs/cgroup/jobs/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/jobs/a:b/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/jobs/a:b/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/jobs/other/memory.max", "1000\n");
  EXPECT_EQ(load().budget, 200'000'000U);
  EXPECT_EQ(load().threads, 3U);
  environment.cpus = cpu_range(0, 2);
  EXPECT_EQ(load().threads, 2U);
}

TEST_F(FakeMachine, CgroupV1LimitsHoldInAContainerThatSeesOnlyItsOwnGroup) {
  root.write("proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1\n3:memory:/docker/1\n0::/\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(load().budget, kGiB);
  EXPECT_EQ(load().threads, 16U);
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(load().budget, 100'000'000U);
  EXPECT_EQ(load().threads, 1U);
}

TEST_F(FakeMachine, LaunchersAnnounceTheRanks) {
  const auto ranks = [this](const std::map<std::string, std::string>& set) {
    variables = set;
    return ranks_on_node(environment);
  };
  EXPECT_EQ(ranks({{"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}, {"SLURM_STEP_TASKS_PER_NODE", "1(x2)"}}), 4U);
  EXPECT_EQ(ranks({{"MPI_LOCALNRANKS", "6"}}), 6U);
  EXPECT_EQ(ranks({{"SLURM_STEP_TASKS_PER_NODE", "8(x2),3"}, {"SLURM_NODEID", "1"}}), 8U);
  EXPECT_EQ(ranks({{"SLURM_STEP_TASKS_PER_NODE", "8(x2),3"}, {"SLURM_NODEID", "2"}}), 3U);
  EXPECT_EQ(ranks({{"SLURM_TASKS_PER_NODE", "8"}}), 1U);
  EXPECT_EQ(ranks({{"MPI_LOCALNRANKS", "0"}, {"SLURM_STEP_TASKS_PER_NODE", "(x)"}}), 1U);
}

TEST_F(FakeMachine, ProcessesShareOnlyTheDefaults) {
  const auto share = [this](const char* options) {
    variables = {{"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}, {"H5JET_OPTIONS", options}};
    return std::pair(load().budget, load().threads);
  };
  EXPECT_EQ(share(""), std::pair(256 * kMiB, 4U));
  EXPECT_EQ(share("processes=32"), std::pair(32 * kMiB, 1U));
  EXPECT_EQ(share("processes=32,budget=2G,threads=5"), std::pair(2 * kGiB, 5U));
}

TEST(CurrentEnvironment, DescribesThisProcess) {
  const Environment environment = current_environment();
  EXPECT_EQ(environment.working_folder, std::filesystem::current_path());
  EXPECT_TRUE(std::filesystem::exists(environment.plugin_folder / "base_test"));
  EXPECT_GT(memory_limit(environment), 16 * kMiB);
  EXPECT_GE(cpus_per_process(environment, 1), 1U);
}

}  // namespace
}  // namespace h5jet
