#include "base/thread_rules.h"

#include <gtest/gtest.h>

#include "base/mutex.h"
#include "engine/runtime.h"

namespace h5jet::engine {
namespace {

// EXPECT_DEBUG_DEATH merely runs its statement in a build without assertions.

TEST(ThreadRulesDeathTest, ATaskMayNotCallHdf5) {
  Job job([] { ThreadRules::assert_may_call_hdf5(); });
  EXPECT_DEBUG_DEATH(job.try_run(), "a task called HDF5");
}

TEST(ThreadRulesDeathTest, ATaskMayNotReserve) {
  cache::Cache cache(kMiB);
  cache::Reservation reservation;
  Job job([&] { cache.reserve(reservation, kKiB); });
  EXPECT_DEBUG_DEATH(job.try_run(), "only a calling thread");
}

TEST(ThreadRulesDeathTest, HDF5MayNotBeCalledUnderALock) {
  Mutex mutex;
  const auto call_locked = [&] {
    const MutexLock lock(mutex);
    ThreadRules::assert_may_call_hdf5();
  };
  EXPECT_DEBUG_DEATH(call_locked(), "under a lock");
}

}  // namespace
}  // namespace h5jet::engine
