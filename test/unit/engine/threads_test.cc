#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <set>
#include <thread>

#include "test/unit/engine/support.h"

namespace h5jet::engine::fake {
namespace {

constexpr std::size_t kSharedChunks = 48;
constexpr std::size_t kChunkBytes = 8 * kKiB;

// One random call. Says whether it was served.
bool exercise(Dataset& data, std::mt19937& random) {
  const Spans spans = data.random_spans(random, kSharedChunks, 40);
  const unsigned action = random() % 8;
  if (action < 2) return !data.write(spans);
  if (action < 5) return !data.read(spans);
  if (action == 5) data.commit();
  std::vector<ChunkId> chunks;
  for (const Span& span : spans) chunks.push_back(span.chunk);
  data.prefetch(chunks);
  return true;
}

// As another HDF5 library in the process would: with its own dirty chunks and arrays.
template <typename GoOn>
void be_a_library(Runtime& runtime, std::uint64_t name, const GoOn& go_on) {
  WriteBehind write_behind(runtime);
  Dataset data(write_behind, {.chunk_bytes = kChunkBytes, .route = kRoutes[name % 2]}, kSharedChunks / 2, name);
  std::mt19937 random(name);
  for (int step = 0; go_on(step); ++step) exercise(data, random);
  data.commit();
  EXPECT_TRUE(data.file_matches_model());
}

TEST(Workers, RunEveryJobAndPartOnce) {
  for (const unsigned threads : {1, 2, 64}) {
    Workers workers(threads);
    std::vector<int> runs(200 * 5);
    std::vector<Task> tasks;
    for (std::size_t job = 0; job < 200; ++job) {
      tasks.push_back(workers.start(job % 2 == 0 ? Priority::kNow : Priority::kLater, [&, job] {
        workers.split(5, [&](std::size_t part) { ++runs[(job * 5) + part]; });
      }));
    }
    for (Task& task : tasks) workers.finish(task, Priority::kLater);
    EXPECT_EQ(runs, std::vector<int>(runs.size(), 1));
  }
}

TEST(Workers, GiveUpThreads) {
  Workers workers(8);
  const auto threads_used = [&] {
    std::array<std::thread::id, 64> runners;
    std::vector<Task> tasks;
    tasks.reserve(runners.size());
    for (std::thread::id& runner : runners) {
      tasks.push_back(workers.start(Priority::kNow, [&runner] {
        runner = std::this_thread::get_id();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }));
    }
    for (Task& task : tasks) workers.finish(task, Priority::kNow);
    return std::set(runners.begin(), runners.end()).size();
  };
  // A new thread may start late, and a surplus one first ends the run of jobs that it is in.
  const auto soon = [](const auto& holds) {
    for (int round = 0; round < 100; ++round) {
      if (holds()) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return false;
  };
  EXPECT_TRUE(soon([&] { return threads_used() > 2; }));
  workers.shrink(2);
  EXPECT_TRUE(soon([&] { return threads_used() <= 2; }));
}

TEST(Threads, AShrinkThatComesLateUndoesNothing) {
  Runtime runtime({16 * kMiB, 8});
  cache::Cache& cache = runtime.cache();
  runtime.shrink({4 * kMiB, 2});
  runtime.shrink({8 * kMiB, 4});
  EXPECT_EQ(cache.budget(), 4 * kMiB);
  EXPECT_EQ(cache.dirty_quota().limit(), 2 * kMiB);
  EXPECT_EQ(runtime.cpu_workers().threads(), 2U);
}

TEST(Workers, RunUrgentJobsFirstAndCancelledOnesNever) {
  Rig rig;
  std::string order;
  std::vector<Task> tasks;
  {
    const StalledWorker stalled(rig.runtime);
    for (const char name : std::string("aBcDe")) {
      const Priority priority = name < 'a' ? Priority::kNow : Priority::kLater;
      tasks.push_back(rig.runtime.cpu_workers().start(priority, [&order, name] { order += name; }));
    }
    tasks[2].cancel();
  }
  let_worker_catch_up(rig.runtime);
  EXPECT_EQ(order, "BDae");
}

TEST(Threads, AnyNumberServesEveryCall) {
  for (const unsigned threads : {1, 64}) {
    Rig rig(kMiB, threads);
    Dataset data(rig.write_behind, {.chunk_bytes = kChunkBytes}, kSharedChunks / 2);
    std::mt19937 random(threads);
    for (int step = 0; step < 100; ++step) EXPECT_TRUE(exercise(data, random)) << step;
    data.commit();
    EXPECT_TRUE(data.file_matches_model());
    EXPECT_EQ(data.prefetches.is_possible(rig.runtime), threads > 1);
  }
}

TEST(Threads, LibrariesShareOneCache) {
  const std::uint64_t earlier_peak = value_of(Counter::peak_bytes);
  const Tally evictions(Counter::evictions);
  Runtime runtime({kMiB, 3});
  cache::Cache& cache = runtime.cache();
  {
    std::vector<std::jthread> libraries;
    for (std::uint64_t name = 1; name <= 4; ++name) {
      libraries.emplace_back([&, name] { be_a_library(runtime, name, [](int step) { return step < 150; }); });
    }
  }
  EXPECT_GT(*evictions, 0U);
  EXPECT_EQ(cache.dirty_quota().used() + cache.strided_prefetch_quota().used(), 0U);
  EXPECT_LE(value_of(Counter::peak_bytes), std::max(earlier_peak, kMiB));
}

// In a cycle the chunk that is used next is the idlest, which is the one that another library's hits demote.
TEST(Threads, OneUsesTheChunkThatAnotherDemotes) {
  const Tally hits(Counter::hits);
  const Tally evictions(Counter::evictions);
  Runtime runtime({kMiB, 1});
  {
    std::vector<std::jthread> libraries;
    for (std::uint64_t name = 1; name <= 4; ++name) {
      libraries.emplace_back([&, name] {
        WriteBehind write_behind(runtime);
        Dataset data(write_behind, {.chunk_bytes = kChunkBytes}, kSharedChunks, name);
        for (std::size_t step = 0; step < 1500; ++step) {
          EXPECT_EQ(data.read(Dataset::point(step * 2 % (step % 512 < 256 ? kSharedChunks / 2 : kSharedChunks), 2)),
                    kServed);
        }
      });
    }
  }
  EXPECT_GT(*hits, 0U);
  EXPECT_GT(*evictions, 0U);
}

TEST(Threads, OneEvictsFromTheJobThatAnotherAwaits) {
  Rig rig;
  Dataset data(rig.write_behind, {}, 2);
  for (int round = 0; round < 50; ++round) {
    data.array.invalidate();
    data.prefetch(std::array<ChunkId, 2>{0, 1});
    const std::jthread evictor([&] { rig.cache.drop(rig.cache.find(data.array.key(0))); });
    EXPECT_EQ(data.read(Dataset::point(1)), kServed);
  }
}

TEST(Fork, AChildGoesOnWhileOtherThreadsWork) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizers' own locks and threads do not survive a fork among busy threads";
#endif
  Rig rig(4 * kMiB, 3);
  Dataset data(rig.write_behind, {.chunk_bytes = kChunkBytes}, kSharedChunks / 2, 9);
  std::vector<std::jthread> libraries;
  for (std::uint64_t name = 1; name <= 2; ++name) {
    libraries.emplace_back([&, name](const std::stop_token& stop) {
      be_a_library(rig.runtime, name, [&](int) { return !stop.stop_requested(); });
    });
  }
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    for (int step = 0; step < 3; ++step) exercise(data, random);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(120);
      data.file.make_private();
      if (round % 2 == 0) rig.write_behind.continue_in_child(rig.runtime);
      EXPECT_EQ(data.read(data.whole(0, kSharedChunks)), kServed);
      for (int step = 0; step < 3; ++step) exercise(data, random);
      let_worker_catch_up(rig.runtime);
      data.commit();
      _exit(data.file_matches_model() && !HasFailure() ? 0 : 1);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0) << "round " << round;
  }
  data.commit();
  EXPECT_TRUE(data.file_matches_model());
}

}  // namespace
}  // namespace h5jet::engine::fake
