// TBB's library is not instrumented, so ThreadSanitizer cannot see it hand a task object to another thread. `race_top`
// matches only the innermost frame, and `called_from_lib` only the library's own calls of memmove and the like. A race
// in h5jet's code is still reported, inside a TBB task too; a plain `race:` would hide it.
#ifdef __SANITIZE_THREAD__
extern "C" __attribute__((visibility("default"))) const char* __tsan_default_suppressions() {
  return "race_top:oneapi/tbb/task_group.h\n"
         "race_top:oneapi/tbb/detail/_task_handle.h\n"
         "race_top:oneapi/tbb/detail/_small_object_pool.h\n"
         "called_from_lib:libtbb.so\n";
}
#endif
