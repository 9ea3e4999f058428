#include "base/report.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/messages.h"

namespace h5jet {
namespace {

struct Target {
  std::string path;
  bool per_process = false;
};

Target expand(std::string_view pattern) {
  Target target;
  while (!pattern.empty()) {
    if (pattern.starts_with("%p")) {
      target.path += std::to_string(getpid());
      target.per_process = true;
      pattern.remove_prefix(2);
    } else {
      target.path += pattern.front();
      pattern.remove_prefix(pattern.starts_with("%%") ? 2 : 1);
    }
  }
  return target;
}

bool write_file(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file == nullptr) return false;
  const bool written = std::fputs(text.c_str(), file) != EOF;
  return std::fclose(file) == 0 && written;
}

}  // namespace

void write_report(const std::string& report, std::string_view destination, bool forked) {
  if (destination == "stderr") {
    print_on_stderr("", report, "");
    return;
  }
  const Target target = expand(destination);
  if (forked && !target.per_process) return;
  if (!write_file(target.path, report)) {
    const int cause = errno;
    warn("stats: cannot write " + target.path + ": " + error_text(cause));
  }
}

}  // namespace h5jet
