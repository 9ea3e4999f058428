// Questions about paths.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace h5jet::tools {

using Paths = std::vector<std::string>;

bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool same_place(const std::string& first, const std::string& second);

// Absolute and without links; empty if there is no such file.
std::string resolved(const std::string& path);
std::string parent_of(const std::string& path);
std::string_view name_in(std::string_view path);

// Adds the matches of a pattern inside a folder, but none twice.
void add_matches(Paths& found, const std::string& folder, const std::string& pattern = "");

}  // namespace h5jet::tools
