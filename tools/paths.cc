#include "tools/paths.h"

#include <glob.h>

#include <algorithm>
#include <system_error>

namespace h5jet::tools {

bool path_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path / ".", ignored);  // the dot makes it fail for a folder that cannot be entered
}

bool same_place(const fs::path& first, const fs::path& second) {
  std::error_code ignored;
  return fs::equivalent(first, second, ignored);
}

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

void add_existing(Paths& found, const fs::path& path) {
  const std::string canonical = resolved(path);
  if (!canonical.empty() && std::ranges::count(found, canonical) == 0) found.push_back(canonical);
}

void add_matches(Paths& found, const fs::path& folder, const fs::path& pattern) {
  if (folder.empty()) return;
  std::string literal;
  for (const char letter : folder.native()) literal.append(letter == '/' ? "" : "\\").push_back(letter);
  glob_t matches{};
  glob((literal / pattern).c_str(), GLOB_BRACE, nullptr, &matches);
  for (std::size_t i = 0; i < matches.gl_pathc; ++i) add_existing(found, matches.gl_pathv[i]);
  globfree(&matches);
}

}  // namespace h5jet::tools
