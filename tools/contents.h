// The datasets that a program can reach from a file, also through links to other files.
#pragma once

#include <string>
#include <vector>

#include "tools/library.h"

namespace h5jet::tools {

struct BrokenLink {
  std::string path;
  std::string target;  // a path, or "FILE:PATH" for an external link
  std::string cause;   // in HDF5's words
};

struct Contents {
  std::vector<std::string> datasets;  // each once, under the first path that reaches it; the file's own come first
  std::vector<BrokenLink> broken_links;
};

// Throws if the file itself is damaged. Damage in a linked file makes that link a broken one.
Contents list_contents(const Library& h5, hid_t file);

}  // namespace h5jet::tools
