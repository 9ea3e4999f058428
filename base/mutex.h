// A mutex that Clang's thread-safety analysis can follow. `make lint` runs that analysis.
#pragma once

#include <mutex>

#include "base/fork_gate.h"

#ifdef __clang__
#define H5JET_THREAD_ANNOTATION(...) __attribute__((__VA_ARGS__))
#else
#define H5JET_THREAD_ANNOTATION(...)
#endif
#define GUARDED_BY(mutex) H5JET_THREAD_ANNOTATION(guarded_by(mutex))
#define PT_GUARDED_BY(mutex) H5JET_THREAD_ANNOTATION(pt_guarded_by(mutex))
#define REQUIRES(mutex) H5JET_THREAD_ANNOTATION(requires_capability(mutex))

namespace h5jet {

class H5JET_THREAD_ANNOTATION(capability("mutex")) Mutex {
  friend class MutexLock;

  std::mutex mutex_;
};

// The only way to lock a Mutex. It also keeps `fork` waiting, so that a child finds every mutex free.
class H5JET_THREAD_ANNOTATION(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) H5JET_THREAD_ANNOTATION(acquire_capability(mutex)) : lock_(mutex.mutex_) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() H5JET_THREAD_ANNOTATION(release_capability()) = default;

 private:
  ForkGuard guard_;
  std::scoped_lock<std::mutex> lock_;
};

}  // namespace h5jet
