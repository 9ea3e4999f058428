#include "base/exit_status.h"

#include <sysexits.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace h5jet {
namespace {

constinit std::atomic<pid_t> failed_process{0};  // not a flag: forked children inherit the handler

// In glibc a second `exit` goes on with the remaining handlers, and its status is the one that counts.
void replace_success(int status, void* /*unused*/) {
  if (status == 0 && failed_process == getpid()) std::exit(EX_IOERR);
}

}  // namespace

void fail_at_exit() noexcept {
  if (failed_process.exchange(getpid()) != getpid()) on_exit(replace_success, nullptr);
}

}  // namespace h5jet
