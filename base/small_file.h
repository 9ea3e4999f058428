// Reads settings and the kernel's files.
#pragma once

#include <optional>
#include <string>

namespace h5jet {

// The contents of a file of at most 1 MiB, or nothing with the cause in errno.
std::optional<std::string> read_small_file(const std::string& path);

}  // namespace h5jet
