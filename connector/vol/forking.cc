#include <cerrno>

#include "base/python_threads.h"
#include "connector/host/api_lock.h"
#include "connector/vol/callbacks.h"

namespace h5jet::vol {
namespace {

void commit_for_fork(Connector& c) {
  if (!c.context || c.context->is_closing() || c.activity.in_transfer()) return;
  c.attempt(dataset::before_fork);
}

}  // namespace

// If another thread may be inside HDF5, the child inherits all the dirty chunks.
void before_fork(Connector& c) noexcept {
  if (!c.has_deferred_writes) return;
  const int earlier_error = errno;
  if (c.activity.in_callback()) {
    // The program forks during an iteration. A thread-safe library is then locked by the thread that entered last.
    const bool alone = c.library.capabilities.thread_safe ? c.activity.last_used_by_this_thread()
                                                          : c.activity.only_used_by_this_thread();
    if (alone) commit_for_fork(c);
  } else if (c.library.capabilities.thread_safe) {
    if (const host::ApiLock lock(c.library.h5); lock) commit_for_fork(c);
  } else if (c.activity.only_used_by_this_thread() ||
             (other_python_threads_are_parked() && !c.activity.in_callback())) {
    commit_for_fork(c);
  }
  errno = earlier_error;
}

}  // namespace h5jet::vol
