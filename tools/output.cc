#include "tools/output.h"

#include <algorithm>
#include <cstdio>

#include "base/text.h"

namespace h5jet::tools {

void print(std::string_view line) {
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stdout));
  std::putchar('\n');
}

std::string table_text(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line.append(alignment[i] == 'r' ? padding + row[i] : row[i] + padding).append("  ");
    }
    lines.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return join(lines, "\n");
}

void print_table(const std::vector<Row>& rows, std::string_view alignment) { print(table_text(rows, alignment, "")); }

}  // namespace h5jet::tools
