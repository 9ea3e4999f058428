#include "base/fork_gate.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace h5jet {
namespace {

ForkGuard::Ticket make_ticket() {
  const ForkGuard guard;
  return {};
}

TEST(ForkGate, WaitsForAThreadThatIsStillStarting) {
  std::atomic<bool> started{false};
  std::thread thread([&started, ticket = make_ticket()]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const ForkGuard guard(std::move(ticket));
    started = true;
  });
  run_alone([&] { EXPECT_TRUE(started); });
  thread.join();
}

TEST(ForkGate, DoesNotWaitForAThreadThatCouldNotBeStarted) {
  make_ticket();
  bool ran = false;
  run_alone([&] { ran = true; });
  EXPECT_TRUE(ran);
}

}  // namespace
}  // namespace h5jet
