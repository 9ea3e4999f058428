// Makes files cold, so that their next reads come from storage.
#pragma once

#include <filesystem>
#include <vector>

namespace h5jet::tools {

// The regular files that this process has open, apart from its standard streams.
std::vector<std::filesystem::path> open_files();

// Drops a file's pages from the kernel's cache. Throws if that fails.
void evict(const std::filesystem::path& file);

}  // namespace h5jet::tools
