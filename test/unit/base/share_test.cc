#include "base/share.h"

#include <sys/resource.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "base/pool.h"
#include "base/rlimits.h"
#include "test/unit/base/fake_machine.h"

namespace h5jet {
namespace {

using namespace std::string_literals;

// Four children of one parent, of which this process is the first.
class Family : public FakeMachine {
 protected:
  static constexpr pid_t kParent = 10;
  static constexpr pid_t kFirstChild = 11;

  Family() {
    describe("self", kParent);
    describe(std::to_string(kParent), 1);
    root.write("proc/10/task/10/children", "11 12 13 14 ");
    for (pid_t child = kFirstChild; child < kFirstChild + 4; ++child) describe(std::to_string(child), kParent);
    affinities[kParent] = cpu_range(0, 16);
  }

  // As forked without exec.
  void describe(const std::string& process, pid_t parent) const {
    root.write("proc/" + process + "/stat", "1 (a) b) S " + std::to_string(parent) + " 1 1 0 -1 64 0\n");
  }

  // Binds each child to `count` CPUs, from its entry in `firsts`.
  void bind(unsigned count, const std::vector<unsigned>& firsts) {
    pid_t child = kFirstChild;
    for (const unsigned first : firsts) affinities[child++] = cpu_range(first, count);
    environment.cpus = affinities[kFirstChild];
  }

  void set_quota(unsigned cpus) const {
    root.write("proc/self/cgroup", "0::/\n");
    root.write("sys/fs/cgroup/cpu.max", std::to_string(cpus) + "00000 100000\n");
  }
};

class Ranks : public Family {
 protected:
  Ranks() { variables["MPI_LOCALNRANKS"] = "4"; }

  unsigned threads(unsigned count, const std::vector<unsigned>& firsts) {
    bind(count, firsts);
    return load().threads;
  }
};

TEST_F(Ranks, DivideOnlyTheCpusThatTheyShare) {
  EXPECT_EQ(threads(16, {0, 0, 0, 0}), 4U);
  EXPECT_EQ(threads(1, {0, 1, 2, 3}), 1U);
  EXPECT_EQ(threads(2, {0, 2, 4, 6}), 2U);
  EXPECT_EQ(threads(4, {0, 4, 8, 12}), 4U);
  EXPECT_EQ(threads(8, {0, 8, 0, 8}), 4U);
  EXPECT_EQ(threads(8, {0, 0, 0, 0}), 2U);
  EXPECT_EQ(threads(1, {0, 0, 0, 0}), 1U);
}

TEST_F(Ranks, LeaveRoomForThoseThatHaveNotStarted) {
  EXPECT_EQ(threads(8, {0}), 4U);
  affinities[kParent] = cpu_range(0, 8);
  EXPECT_EQ(threads(8, {0}), 2U);
}

TEST_F(Ranks, DoNotCountTheLaunchersOtherChildren) {
  variables["MPI_LOCALNRANKS"] = "2";
  EXPECT_EQ(threads(16, {0, 0, 0, 0}), 8U);
}

TEST_F(Ranks, ShareTheQuota) {
  set_quota(8);
  EXPECT_EQ(threads(4, {0, 4, 8, 12}), 2U);
  EXPECT_EQ(threads(1, {0, 1, 2, 3}), 1U);
}

TEST_F(Ranks, FindTheLauncherBehindAWrapper) {
  describe("self", kFirstChild);
  root.write("proc/11/environ", "A=1\0MPI_LOCALNRANKS=4\0"s);
  root.write("proc/10/environ", "A=MPI_LOCALNRANKS\0"s);
  EXPECT_EQ(threads(4, {0, 4, 8, 12}), 4U);
}

TEST_F(Ranks, DivideTheNodeIfTheLauncherIsHidden) {
  describe("self", 0);
  EXPECT_EQ(threads(2, {0}), 2U);
  EXPECT_EQ(threads(8, {0}), 4U);
}

class PoolWorkers : public Family {
 protected:
  [[nodiscard]] unsigned threads(const Settings& settings) const {
    const Pool pool = find_pool(ProcessTree(root.path())).value();
    EXPECT_EQ(pool.workers.size(), 4U);
    return threads_of_worker(environment, settings, pool, 4);
  }
};

TEST_F(PoolWorkers, GetTheSameWhetherTheyPinThemselvesBeforeOrAfterLoading) {
  const Settings unpinned = load();
  const auto expect = [&](unsigned expected, unsigned count, const std::vector<unsigned>& firsts) {
    bind(count, firsts);
    EXPECT_EQ(threads(unpinned), expected) << count;
    EXPECT_EQ(threads(load()), expected) << count;
  };
  expect(4, 16, {0, 0, 0, 0});
  expect(1, 1, {0, 1, 2, 3});
  expect(4, 4, {0, 4, 8, 12});
  expect(4, 8, {0, 8, 0, 8});
  expect(2, 8, {0, 0, 0, 0});
}

TEST_F(PoolWorkers, ShareTheQuota) {
  set_quota(8);
  bind(4, {0, 4, 8, 12});
  EXPECT_EQ(threads(load()), 2U);
}

TEST_F(FakeMachine, RlimitsLeaveATenthOfTheRoom) {
  root.write("proc/self/status", "Name:\tx\nVmSize:\t 1024000 kB\nVmData:\t  102400 kB\n");
  const auto within = [&](const MemoryRlimits& limits) {
    const Share share = share_within(limits, 8 * kMiB, root.path());
    return std::pair(share.budget, share.threads);
  };
  EXPECT_EQ(within({}).first, SIZE_MAX);
  EXPECT_EQ(within({.address_space = 1400 * kMiB}), std::pair(40 * kMiB, 1U));
  EXPECT_EQ(within({.address_space = 3000 * kMiB}), std::pair(200 * kMiB, 3U));
  EXPECT_EQ(within({.data = 500 * kMiB}), std::pair(40 * kMiB, 6U));
  EXPECT_EQ(within({.address_space = 3000 * kMiB, .data = 500 * kMiB}), std::pair(40 * kMiB, 3U));
  EXPECT_EQ(within({.address_space = kMiB}), std::pair(std::size_t{0}, 1U));
}

TEST(ReviewShare, SeesANewLimitAtOnceWhenAsked) {
  const auto lower_the_limit = [] {
    review_share();
    const rlimit limit{.rlim_cur = 10 * kMiB, .rlim_max = 10 * kMiB};
    setrlimit(RLIMIT_DATA, &limit);
    review_share_soon();
    const bool shrunk = review_share() && current_share().budget <= kMiB;
    review_share_soon();
    _exit(shrunk && !review_share() ? 0 : 1);
  };
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's shadow memory exceeds any limit";
#endif
  EXPECT_EXIT(lower_the_limit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace h5jet
