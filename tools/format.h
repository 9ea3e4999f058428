// Numbers and names as text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace h5jet::tools {

std::string size_text(std::uint64_t bytes);  // such as "1.5 MiB"

// With control characters and bytes that are not UTF-8 replaced, since a file may name things in any way.
std::string printable(std::string_view text);

}  // namespace h5jet::tools
