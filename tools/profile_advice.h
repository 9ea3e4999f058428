// What a user could change, where a profile's figures show a gain.
#pragma once

#include <string>
#include <vector>

#include "tools/profile_folder.h"

namespace h5jet::profile {

struct Advice {
  std::string kind;  // a public name, for the JSON
  std::string text;
  std::string command;  // a line for a shell, or empty
};

std::vector<Advice> advise(const Summary& summary);

}  // namespace h5jet::profile
