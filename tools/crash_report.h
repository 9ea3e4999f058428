// HDF5 trusts much of what it reads, so a damaged file can crash it.
#pragma once

#include <string>

namespace h5jet::tools {

// From now on, a crash prints `message` on stderr and ends the process with status 1.
void report_crashes_as(const std::string& message);

}  // namespace h5jet::tools
