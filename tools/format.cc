#include "tools/format.h"

#include <bit>

#include "base/text.h"

namespace h5jet::tools {

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const auto power = static_cast<unsigned>(std::bit_width(bytes) - 1) / 10;
  const double amount = static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * power));
  return decimal(amount, 1) + ' ' + "KMGTPE"[power - 1] + "iB";
}

std::string printable(std::string_view text) { return escaped(text, "", "\\x", "\\x"); }

}  // namespace h5jet::tools
