#include "tools/progress.h"

#include <unistd.h>

#include <cstdio>
#include <string>

namespace h5jet::tools {

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (on_terminal_) static_cast<void>(std::fputs("\r\033[K", stderr));
}

void Progress::show(std::string_view activity, std::size_t done, std::size_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || now - shown_ < std::chrono::milliseconds(50)) return;
  shown_ = now;
  const std::string count = std::to_string(done) + (total > 0 ? " of " + std::to_string(total) : "");
  static_cast<void>(std::fprintf(stderr, "\r\033[K%s: %s", std::string(activity).c_str(), count.c_str()));
}

}  // namespace h5jet::tools
