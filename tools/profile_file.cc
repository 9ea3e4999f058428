#include "tools/profile_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>

#include "base/messages.h"

namespace h5jet::profile {
namespace {

bool has_contents(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

bool begins_with(const std::string& path, std::string_view beginning) {
  std::string found(beginning.size(), '\0');
  std::ifstream(path, std::ios::binary).read(found.data(), std::ssize(found));
  return found == beginning;
}

}  // namespace

// The other commands' --json takes no value, so the word after it can easily be the program or its data.
ReportFile::ReportFile(const std::string& path, const Marks& marks)
    : path_(path), has_earlier_report_(has_contents(path)) {
  if (path.empty()) return;
  if (has_earlier_report_ && !path.ends_with(marks.extension) && !begins_with(path, marks.beginning)) {
    throw std::runtime_error("will not replace " + path + " with a report: name a new file, or one that ends in " +
                             std::string(marks.extension));
  }
  stream_.reset(std::fopen(path.c_str(), "ae"));
  if (!stream_) throw std::runtime_error(failure());
}

void ReportFile::clear() {
  if (has_earlier_report_ && ftruncate(fileno(stream_.get()), 0) != 0) throw std::runtime_error(failure());
}

bool ReportFile::write(const std::function<std::string()>& make_text) {
  if (!stream_) return true;
  const std::string text = make_text();
  if (std::fwrite(text.data(), 1, text.size(), stream_.get()) == text.size() && std::fclose(stream_.release()) == 0) {
    return true;
  }
  warn(failure());
  return false;
}

std::string ReportFile::failure() const { return "cannot write " + path_ + ": " + error_text(errno); }

}  // namespace h5jet::profile
