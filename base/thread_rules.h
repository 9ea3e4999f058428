// The rules on what each thread may do, as assertions. A build with NDEBUG keeps none of this.
//
// A task is work that any thread may run. A calling thread is one of the program's, inside an HDF5 call and outside any
// task.
#pragma once

#include <cassert>

namespace h5jet {

class ThreadRules {
 public:
  // HDF5 has one lock for all its calls, and a file driver may want Python's too. A task or a holder of one of h5jet's
  // locks that called HDF5 could wait for a thread that is waiting for it.
  static void assert_may_call_hdf5() noexcept {
    assert(tasks_ == 0 && "a task called HDF5");
    assert(locks_ == 0 && "HDF5 was called under a lock");
  }

  // For whatever decides the file's bytes, which must not depend on how the workers are timed.
  static void assert_calling_thread() noexcept { assert(tasks_ == 0 && "only a calling thread may reserve or commit"); }

  static void note_locked() noexcept { add(locks_, 1); }
  static void note_unlocked() noexcept { add(locks_, -1); }

  class TaskScope {
   public:
    TaskScope() noexcept { add(tasks_, 1); }
    TaskScope(const TaskScope&) = delete;
    TaskScope& operator=(const TaskScope&) = delete;
    ~TaskScope() { add(tasks_, -1); }
  };

 private:
  static void add([[maybe_unused]] int& depth, [[maybe_unused]] int step) noexcept {
#ifndef NDEBUG
    depth += step;
#endif
  }

  static constinit inline thread_local int tasks_ = 0;
  static constinit inline thread_local int locks_ = 0;
};

}  // namespace h5jet
