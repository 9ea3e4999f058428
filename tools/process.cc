#include "tools/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <system_error>

#include "base/environment.h"
#include "base/messages.h"
#include "base/text.h"
#include "tools/paths.h"

namespace h5jet::tools {
namespace {

constexpr char kReturned = '+';
constexpr char kThrew = '-';

struct Ended {
  std::string output;
  int status = 0;
};

// Runs `child` in a fork and collects what it writes to the given descriptor. Its standard streams are /dev/null.
Ended fork_and_read(const std::function<void(int)>& child) {
  std::array<int, 2> ends{};
  const pid_t pid = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (pid < 0) throw std::runtime_error("cannot start a process: " + error_text(errno));
  if (pid == 0) {
    const int output = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int nowhere = open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
    child(output);
    _exit(0);
  }
  close(ends[1]);
  Ended ended;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(ends[0], buffer.data(), buffer.size())) > 0;) {
    ended.output.append(buffer.data(), size);
  }
  close(ends[0]);
  waitpid(pid, &ended.status, 0);
  return ended;
}

}  // namespace

std::string variable(const char* name) { return current_environment().variable(name); }

void set_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

std::vector<std::string> folders_in(const std::string& list) {
  std::vector<std::string> folders;
  for (const std::string_view folder : split(list, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

std::string find_program(const std::string& name) {
  if (fs::path(name).has_parent_path()) return name;
  for (const std::string& folder : folders_in(variable("PATH"))) {
    const fs::path path = fs::path(folder) / name;
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

int execute(const std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  execvp(words[0], words.data());
  return errno;
}

std::string in_child(const std::function<std::string()>& work) {
  const Ended ended = fork_and_read([&](int output) {
    std::string answer;
    try {
      answer = kReturned + work();
    } catch (const std::exception& error) {
      answer = kThrew + std::string(error.what());
    }
    if (std::FILE* stream = fdopen(output, "w")) {
      static_cast<void>(std::fwrite(answer.data(), 1, answer.size(), stream));
      static_cast<void>(std::fclose(stream));
    }
  });
  if (ended.output.starts_with(kReturned)) return ended.output.substr(1);
  if (ended.output.starts_with(kThrew)) throw std::runtime_error(ended.output.substr(1));
  throw std::runtime_error(WIFSIGNALED(ended.status)
                               ? "the process crashed: " + std::string(strsignal(WTERMSIG(ended.status)))
                               : "the process ended early");
}

std::string output_of(const std::vector<std::string>& command) {
  return fork_and_read([&](int output) {
           dup2(output, STDOUT_FILENO);
           execute(command);
         })
      .output;
}

}  // namespace h5jet::tools
