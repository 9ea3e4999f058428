#pragma once

namespace h5jet {

// True if this thread holds Python's GIL and all other threads, except h5jet's, are asleep. No Python thread is then
// running library code, and none can start to until this thread releases the GIL.
bool other_python_threads_are_parked() noexcept;

}  // namespace h5jet
