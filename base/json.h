// Writes JSON, for the statistics and the command's --json output.
#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"

namespace h5jet {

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

}  // namespace h5jet
