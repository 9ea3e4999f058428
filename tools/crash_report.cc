#include "tools/crash_report.h"

#include <unistd.h>

#include <array>
#include <csignal>

namespace h5jet::tools {

void report_crashes_as(const std::string& message) {
  static std::string line;
  line = message + '\n';

  // The handler has its own stack, because a cycle in a file can exhaust the usual one.
  static std::array<std::byte, std::size_t{1} << 16U> memory;
  const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
    _exit(1);
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) sigaction(signal, &action, nullptr);
}

}  // namespace h5jet::tools
