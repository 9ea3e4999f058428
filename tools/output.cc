#include "tools/output.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace h5jet::tools {
namespace {

bool continues(char letter) { return (static_cast<unsigned char>(letter) & 0xC0U) == 0x80; }

// Of the UTF-8 character that the text starts with, or 0 if it is none.
std::size_t character_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = first & (0x7FU >> length);
  for (const char letter : text.substr(1, length - 1)) {
    if (!continues(letter)) return 0;
    code = (code << 6U) | (static_cast<unsigned char>(letter) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  return code >= kLeast[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

bool is_control(char letter) { return static_cast<unsigned char>(letter) < 0x20 || letter == 0x7F; }

std::string formatted(const char* format, auto... values) {
  std::array<char, 400> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), format, values...));
  return text.data();
}

// Keeps each character for which `is_plain` holds, and has `escape` replace the other bytes.
std::string escaped(std::string_view text, bool (*is_plain)(char), const char* escape, const char* invalid) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length > 0 && is_plain(text[0])) {
      result += text.substr(0, length);
    } else {
      result += formatted(length > 0 ? escape : invalid, static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::size_t width_of(const std::string& cell) { return cell.size() - std::ranges::count_if(cell, continues); }

}  // namespace

void print(std::string_view line) {
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stdout));
  std::putchar('\n');
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string decimal(double value, int digits) { return formatted("%.*f", digits, value); }

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const auto power = static_cast<unsigned>(std::bit_width(bytes) - 1) / 10;
  return formatted("%.1f %ciB", static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * power)),
                   "KMGTPE"[power - 1]);
}

std::string printable(std::string_view text) {
  return escaped(text, [](char letter) { return !is_control(letter); }, "\\x%02x", "\\x%02x");
}

void print_table(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line.append(alignment[i] == 'r' ? padding + row[i] : row[i] + padding).append("  ");
    }
    print(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

// A byte that is not UTF-8 becomes a lone surrogate, as in Python's file names.
Json::Json(std::string_view value) {
  const auto is_plain = [](char letter) { return !is_control(letter) && letter != '"' && letter != '\\'; };
  text_ = '"' + escaped(value, is_plain, "\\u%04x", "\\udc%02x") + '"';
}

Json Json::object(std::span<const Member> members) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : members) parts.push_back(Json(name).text_ + ": " + value.text_);
  Json result;
  result.text_ = '{' + join(parts, ", ") + '}';
  return result;
}

Json Json::object(std::initializer_list<Member> members) { return object(std::span(members)); }

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (on_terminal_) static_cast<void>(std::fputs("\r\033[K", stderr));
}

void Progress::show(std::string_view activity, std::size_t done, std::size_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || now - shown_ < std::chrono::milliseconds(50)) return;
  shown_ = now;
  const std::string count = std::to_string(done) + (total > 0 ? " of " + std::to_string(total) : "");
  static_cast<void>(std::fprintf(stderr, "\r\033[K%s: %s", std::string(activity).c_str(), count.c_str()));
}

}  // namespace h5jet::tools
