#include "base/python_threads.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <thread>

#include "base/small_file.h"

namespace h5jet {
namespace {

bool holds_interpreter_lock() {
  const auto initialized = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "Py_IsInitialized"));
  const auto holds = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
  dlerror();
  return initialized != nullptr && holds != nullptr && initialized() != 0 && holds() != 0;
}

// A thread that waits for the GIL wakes periodically, so poll its state several times.
bool falls_asleep(const std::filesystem::path& thread) {
  constexpr int kLooks = 10;
  for (int look = 0; look < kLooks; ++look) {
    const std::string status = read_small_file(thread / "stat").value_or("");
    const bool ended = status.empty();
    if (ended || status.find("(h5jet) ") != std::string::npos || status.substr(status.rfind(')'), 3) == ") S")
      return true;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return false;
}

}  // namespace

bool other_python_threads_are_parked() noexcept {
  try {
    if (!holds_interpreter_lock()) return false;
    const std::string self = std::to_string(syscall(SYS_gettid));
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      if (thread.path().filename() != self && !falls_asleep(thread.path())) return false;
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace h5jet
