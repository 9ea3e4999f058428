// The output of a command that takes one file or several.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"

namespace h5jet::tools {

// Calls `report` with the index of each file. It returns that file's JSON or, without `json`, prints its text.
// One file's JSON is printed as it is, and several as the list `files`. Among several, a file for which `report` throws
// is named on stderr and the others go on. Returns whether none threw.
bool report_on_files(const std::vector<std::string>& files, bool json, const std::function<Json(std::size_t)>& report);

}  // namespace h5jet::tools
