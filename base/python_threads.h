#pragma once

namespace h5jet {

// True if this thread holds Python's interpreter lock and each other thread is asleep, h5jet's own apart. No Python
// thread is then at work in a library, and none can enter one before this thread lets go of the lock.
bool other_python_threads_are_parked() noexcept;

}  // namespace h5jet
