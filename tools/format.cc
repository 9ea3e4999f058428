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

std::string printable(std::string_view text) {
  std::string result = escaped(text, "", "\\x", "\\x");
  // Terminals also obey U+0080 to U+009F, whose UTF-8 is this byte and one below 0xA0.
  constexpr char kFirstByte = '\xc2';
  for (std::size_t i = result.find(kFirstByte); i != std::string::npos; i = result.find(kFirstByte, i + 1)) {
    if (static_cast<unsigned char>(result[i + 1]) >= 0xA0) continue;
    result.replace(i, 2, "\\xc2" + escaped(result.substr(i + 1, 1), "", "\\x", "\\x"));
  }
  return result;
}

}  // namespace h5jet::tools
