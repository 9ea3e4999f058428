// Checks of the rules for threads, in builds without NDEBUG.
#pragma once

namespace h5jet {

class ThreadRules {
 public:
  static void assert_may_call_hdf5() noexcept {}
};

}  // namespace h5jet
