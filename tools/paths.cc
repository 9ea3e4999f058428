#include "tools/paths.h"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

namespace h5jet::tools {

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) { return exists(path + "/."); }

bool same_place(const std::string& first, const std::string& second) {
  return exists(first) && resolved(first) == resolved(second);
}

std::string resolved(const std::string& path) {
  std::array<char, PATH_MAX> result{};
  return realpath(path.c_str(), result.data()) != nullptr ? result.data() : "";
}

std::string parent_of(const std::string& path) { return path.substr(0, std::min(path.rfind('/'), path.size())); }

std::string_view name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

void add_matches(Paths& found, const std::string& folder, const std::string& pattern) {
  if (folder.empty()) return;
  std::string escaped;
  for (const char letter : folder) escaped.append(letter == '/' ? "" : "\\").push_back(letter);
  glob_t matches{};
  glob((escaped + pattern).c_str(), GLOB_BRACE, nullptr, &matches);
  for (std::size_t i = 0; i < matches.gl_pathc; ++i) {
    const std::string path = resolved(matches.gl_pathv[i]);
    if (!path.empty() && std::ranges::count(found, path) == 0) found.push_back(path);
  }
  globfree(&matches);
}

}  // namespace h5jet::tools
