#include "base/stats.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "base/report.h"
#include "base/settings.h"
#include "base/small_file.h"
#include "test/unit/base/scratch_folder.h"

namespace h5jet {
namespace {

using testing::HasSubstr;

// Runs `body` in a child, whose counters start from zero, and returns its process id.
pid_t in_child(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  return child;
}

TEST(Stats, CountFromManyThreads) {
  const std::uint64_t before = value_of(Counter::hits);
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        for (std::uint64_t i = 10'000; i > 0; --i) {
          count(Counter::hits, 2);
          raise_to(Counter::peak_bytes, i);
        }
      });
    }
  }
  EXPECT_EQ(value_of(Counter::hits) - before, 80'000U);
  EXPECT_EQ(value_of(Counter::peak_bytes), 10'000U);
}

TEST(Stats, AForkedChildReportsOnlyItsOwnCounts) {
  const ScratchFolder folder;
  count(Counter::hits);
  count(Reason::swmr);
  const std::string budget = std::to_string(settings().budget);
  const pid_t child = in_child([&] {
    count(Counter::misses, 3);
    count(Reason::not_chunked);
    count(Reason::budget);
    write_report(stats_json(), folder.path() + "/100%%.%p", true);
  });
  const std::string json = read_small_file(folder.path() + "/100%." + std::to_string(child)).value();
  EXPECT_THAT(json, testing::StartsWith(R"({"hits": 0, "misses": 3, )"));
  EXPECT_THAT(json, HasSubstr("\"budget_bytes\": " + budget + ", \"threads\": "));
  EXPECT_THAT(json, testing::EndsWith(R"(, "native_reasons": {"not_chunked": 1, "budget": 1}})"));
}

TEST(Stats, TheManualHasEveryKey) {
  const std::string manual = read_small_file(H5JET_SOURCE_DIR "/docs/settings.md").value() +
                             read_small_file(H5JET_SOURCE_DIR "/docs/serving.md").value();
#define H5JET_EXPECT_IN_MANUAL(name, ...) EXPECT_TRUE(manual.find("`" #name "`") != std::string::npos) << #name;
  H5JET_COUNTERS(H5JET_EXPECT_IN_MANUAL)
  H5JET_REASONS(H5JET_EXPECT_IN_MANUAL)
#undef H5JET_EXPECT_IN_MANUAL
}

TEST(Stats, ReasonsHaveNamesAndExplanations) {
  EXPECT_EQ(name_of(Reason::swmr), "swmr");
  EXPECT_THAT(std::string(explain(Reason::swmr)), HasSubstr("SWMR"));
}

TEST(Report, ReplacesAFileUnlessItIsTheParents) {
  const ScratchFolder folder;
  folder.write("stats", "an older and longer report");
  write_report("parent", folder.path() + "/stats", false);
  write_report("child", folder.path() + "/stats", true);
  EXPECT_EQ(read_small_file(folder.path() + "/stats"), "parent");
}

TEST(Report, GoesToStderrOrWarnsThere) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/absent/stats";
  testing::internal::CaptureStderr();
  // The capture is open for update, like a data file, which h5jet never prints into. A log is open for appending.
  ASSERT_EQ(fcntl(STDERR_FILENO, F_SETFL, O_APPEND), 0);
  write_report("{}\n", "stderr", false);
  write_report("{}\n", path, false);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "{}\nh5jet: stats: cannot write " + path + ": No such file or directory\n");
}

}  // namespace
}  // namespace h5jet
