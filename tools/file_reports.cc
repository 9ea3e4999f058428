#include "tools/file_reports.h"

#include <cstdio>
#include <stdexcept>

#include "base/messages.h"
#include "tools/format.h"
#include "tools/output.h"

namespace h5jet::tools {

bool report_on_files(const std::vector<std::string>& files, bool json, const std::function<Json(std::size_t)>& report) {
  if (files.size() == 1) {
    const Json only = report(0);
    if (json) print(only.text());
    return true;
  }
  std::vector<Json> reports;
  bool succeeded = true;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!json) print((i > 0 ? "\n" : "") + printable(files[i]) + ':');
    static_cast<void>(std::fflush(stdout));  // so that the name comes before any message on stderr
    try {
      reports.push_back(report(i));
    } catch (const std::runtime_error& error) {
      const std::string cause = error.what();
      warn(printable(cause.find(files[i]) == std::string::npos ? files[i] + ": " + cause : cause));
      reports.push_back(Json::object({{"file", files[i]}, {"error", cause}}));
      succeeded = false;
    }
  }
  if (json) print(Json::object({{"files", reports}}).text());
  return succeeded;
}

}  // namespace h5jet::tools
