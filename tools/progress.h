// Progress on a terminal.
#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

namespace h5jet::tools {

// A status line on stderr, shown only on a terminal and erased by the destructor.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view activity, std::size_t done, std::size_t total);

 private:
  bool on_terminal_;
  std::chrono::steady_clock::time_point shown_;
};

}  // namespace h5jet::tools
