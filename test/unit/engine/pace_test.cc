#include "engine/prefetch/pace.h"

#include <gtest/gtest.h>

#include "base/bytes.h"

namespace h5jet::engine {
namespace {

using namespace std::chrono_literals;

TEST(Pace, LeavesTimeOnlyAfterAPauseThatIsLongerThanACopy) {
  Pace pace;
  Pace::Time now(1h);
  const auto read_after = [&](std::chrono::nanoseconds pause, std::size_t bytes) {
    const Pace::Time start = now + pause;
    now = start + 5ms;
    return pace.leaves_time(bytes, start, now);
  };
  EXPECT_FALSE(read_after(1s, kMiB));
  EXPECT_FALSE(read_after(20us, kMiB));
  EXPECT_TRUE(read_after(1ms, kMiB));
  EXPECT_FALSE(read_after(1ms, 32 * kMiB));
  EXPECT_TRUE(read_after(20ms, 32 * kMiB));
}

}  // namespace
}  // namespace h5jet::engine
