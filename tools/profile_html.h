// A profile as one page, which has no script and loads nothing.
#pragma once

#include <string>
#include <vector>

#include "tools/profile_advice.h"

namespace h5jet::profile {

std::string html_report(const std::vector<std::string>& command, const Summary& summary,
                        const std::vector<Advice>& advice);

}  // namespace h5jet::profile
