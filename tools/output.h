// Text for people, JSON for programs, and progress on a terminal.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace h5jet::tools {

void print(std::string_view line);

std::string join(std::span<const std::string> parts, std::string_view separator);
std::string decimal(double value, int digits);
std::string size_text(std::uint64_t bytes);  // such as "1.5 MiB"

// With control characters and bytes that are not UTF-8 replaced, since a file may name things in any way.
std::string printable(std::string_view text);

using Row = std::vector<std::string>;

// `alignment` has 'l' or 'r' for each column.
void print_table(const std::vector<Row>& rows, std::string_view alignment);

class Json {
 public:
  Json() : text_("null") {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  Json(double value) : text_(decimal(value, 6)) {}
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  template <typename Element>
  Json(const std::vector<Element>& elements) {
    for (const Element& element : elements) text_.append(text_.empty() ? "" : ", ").append(Json(element).text_);
    text_ = '[' + text_ + ']';
  }

  using Member = std::pair<std::string_view, Json>;
  static Json object(std::span<const Member> members);
  static Json object(std::initializer_list<Member> members);
  static Json unless_empty(std::string_view value) { return value.empty() ? Json() : Json(value); }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// One line on stderr, if that is a terminal, which is gone at the end.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string_view activity, std::size_t done, std::size_t total);

 private:
  bool on_terminal_;
  std::chrono::steady_clock::time_point shown_;
};

}  // namespace h5jet::tools
