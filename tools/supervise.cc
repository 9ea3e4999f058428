#include "tools/supervise.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <stdexcept>

#include "base/messages.h"
#include "tools/launch.h"

namespace h5jet::tools {

int supervise(const std::vector<std::string>& command, const std::function<void()>& tick) {
  using namespace std::chrono_literals;
  sigset_t awaited;
  sigset_t earlier_mask;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE}) {
    sigaddset(&awaited, number);
  }
  sigprocmask(SIG_BLOCK, &awaited, &earlier_mask);
  const auto earlier_handler = std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the status would be lost
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start a process: " + error_text(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal to end a job that cannot be passed on
    std::signal(SIGCHLD, earlier_handler);
    sigprocmask(SIG_SETMASK, &earlier_mask, nullptr);
    _exit(become(command));
  }

  const auto start = std::chrono::steady_clock::now();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    tick();
    const auto pause = std::max<std::chrono::nanoseconds>(10ms, (std::chrono::steady_clock::now() - start) / 100);
    const timespec timeout{.tv_sec = pause / 1s, .tv_nsec = (pause % 1s).count()};
    siginfo_t signal{};
    const int number = sigtimedwait(&awaited, &signal, &timeout);
    // The terminal sends its signals to the program too, except for a hangup, which goes to the session's leader.
    const bool from_terminal = signal.si_code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid());
    if (number > 0 && number != SIGCHLD && !from_terminal && signal.si_pid != child) kill(child, number);
  }
  return status;
}

int end_like(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  const rlimit no_core{};  // this process's would replace the program's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  return 128 + number;
}

}  // namespace h5jet::tools
