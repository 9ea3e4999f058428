// Lines and tables for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace h5jet::tools {

void print(std::string_view line);

using Row = std::vector<std::string>;

// `alignment` has 'l' or 'r' for each column. The text has no newline at its end.
std::string table_text(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent);
void print_table(const std::vector<Row>& rows, std::string_view alignment);

}  // namespace h5jet::tools
