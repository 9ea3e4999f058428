// What /proc says about other processes.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace h5jet {

class ProcessTree {
 public:
  static constexpr pid_t kSelf = 0;

  struct Status {
    pid_t parent = 0;  // 0 if there is none in this PID namespace
    bool forked_without_exec = false;
  };

  // `root` holds proc/. It is / except in tests.
  explicit ProcessTree(std::filesystem::path root) : root_(std::move(root)) {}

  // Nothing if the process has ended.
  [[nodiscard]] std::optional<Status> status(pid_t process) const;

  [[nodiscard]] std::vector<pid_t> children(pid_t process) const;

  // The arguments, each ended by a null character.
  [[nodiscard]] std::string command_line(pid_t process) const;

  // Whether the process was started with this environment variable. False if it belongs to another user.
  [[nodiscard]] bool started_with(pid_t process, std::string_view variable) const;

 private:
  [[nodiscard]] std::filesystem::path folder(pid_t process) const;

  std::filesystem::path root_;
};

}  // namespace h5jet
