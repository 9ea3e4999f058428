// h5jet profile: runs a program with h5jet, and then says where its time went.
#include <cstdio>
#include <stdexcept>

#include "tools/commands.h"
#include "tools/launch.h"
#include "tools/paths.h"
#include "tools/profile_file.h"
#include "tools/profile_html.h"
#include "tools/profile_text.h"
#include "tools/supervise.h"

namespace h5jet::tools {
namespace {

profile::Summary record_run(const std::vector<std::string>& command, int& wait_status) {
  profile::Folder folder;
  set_variables({{profile::kFolderVariable, folder.path()}});
  wait_status = supervise(command, [&folder] { folder.note_running(); });
  return folder.summarize();
}

}  // namespace

int profile_program(const Arguments& arguments) {
  switch_on(arguments.program[0], arguments.options);
  profile::ReportFile json(arguments.json_file, {.extension = ".json", .beginning = R"({"seconds":)"});
  profile::ReportFile html(arguments.html_file, {.extension = ".html", .beginning = "<!DOCTYPE html>"});
  if (same_place(arguments.json_file, arguments.html_file)) {
    throw std::runtime_error("--json and --html name the same file");
  }
  json.clear();
  html.clear();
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
