#include "test/support/writer/process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "test/support/writer/hdf5.h"

namespace writer {

void start_child(const std::function<void()>& work) {
  MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));  // orphaned grandchildren become this process's own
  if (MUST(fork()) != 0) return;
  alarm(60);  // a child that hangs must not outlive the test
  try {
    work();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a child: %s\n", error.what());
    _exit(1);
  }
  _exit(0);
}

void wait_for_children(int signal) {
  for (int status = 0; wait(&status) > 0;) {
    const bool expected = signal == 0 ? status == 0 : WIFSIGNALED(status) && WTERMSIG(status) == signal;
    if (!expected) throw std::runtime_error("a child ended with wait status " + std::to_string(status));
  }
}

void hand_over_to_child(const std::function<void()>& work) {
  std::array<int, 2> ends{};
  MUST(pipe(ends.data()));
  start_child([&] {
    // The pipe comes to its end when the parent's side closes, as the parent goes.
    char byte = 0;
    REQUIRE(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    work();
  });
  _exit(0);
}

}  // namespace writer
