// Writes the statistics to their destination.
#pragma once

#include <string>
#include <string_view>

namespace h5jet {

// Writes to "stderr" or to a path in which %p is the process id and %% is %, and warns if it cannot. A forked child
// writes nothing to a path without %p, so that it does not overwrite its parent's report.
void write_report(const std::string& report, std::string_view destination, bool forked);

}  // namespace h5jet
