// h5jet profile: runs a program with h5jet, and then says where its time went.
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "base/messages.h"
#include "tools/commands.h"
#include "tools/launch.h"
#include "tools/profile_html.h"
#include "tools/profile_text.h"
#include "tools/supervise.h"

namespace h5jet::tools {
namespace {

// Opened before the run, so that a wrong path does not waste it. An empty path stands for no file.
class ReportFile {
 public:
  explicit ReportFile(const std::string& path)
      : path_(path), stream_(path.empty() ? nullptr : std::fopen(path.c_str(), "we")) {
    if (!path.empty() && !stream_) throw std::runtime_error(failure());
  }

  // Warns and returns false if it fails.
  bool write(const std::function<std::string()>& make_text) {
    if (!stream_) return true;
    const std::string text = make_text();
    if (std::fwrite(text.data(), 1, text.size(), stream_.get()) == text.size() && std::fclose(stream_.release()) == 0) {
      return true;
    }
    warn(failure());
    return false;
  }

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  [[nodiscard]] std::string failure() const { return "cannot write " + path_ + ": " + error_text(errno); }

  std::string path_;
  std::unique_ptr<std::FILE, Close> stream_;
};

profile::Summary record_run(const std::vector<std::string>& command, int& wait_status) {
  profile::Folder folder;
  set_variables({{profile::kFolderVariable, folder.path()}});
  wait_status = supervise(command, [&folder] { folder.note_running(); });
  return folder.summarize();
}

}  // namespace

int profile_program(const Arguments& arguments) {
  switch_on(arguments.program[0], arguments.options);
  ReportFile json(arguments.json_file);
  ReportFile html(arguments.html_file);
  int wait_status = 0;
  const profile::Summary summary = record_run(arguments.program, wait_status);
  const std::vector<profile::Advice> advice = profile::advise(summary);
  const bool wrote_json = json.write([&] { return profile::json_report(summary, advice); });
  const bool wrote_html = html.write([&] { return profile::html_report(arguments.program, summary, advice); });
  std::fputs(profile::terminal_report(summary, advice).c_str(), stderr);
  const int status = end_like(wait_status);
  return status == 0 && !(wrote_json && wrote_html) ? 1 : status;
}

}  // namespace h5jet::tools
