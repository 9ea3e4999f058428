// File system queries that treat every error as "no such file", where those of std::filesystem would throw.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace h5jet::tools {

namespace fs = std::filesystem;

// Strings, because they end up in environment variables and messages.
using Paths = std::vector<std::string>;

bool path_exists(const fs::path& path);
bool is_folder(const fs::path& path);
bool same_place(const fs::path& first, const fs::path& second);

// The canonical path; empty if there is no such file.
fs::path resolved(const fs::path& path);

// Adds the canonical path, if the file exists and is not in `found` yet.
void add_existing(Paths& found, const fs::path& path);

// The same for each match of a glob `pattern`, which is relative to `folder`. An empty `folder` has no matches.
void add_matches(Paths& found, const fs::path& folder, const fs::path& pattern);

}  // namespace h5jet::tools
