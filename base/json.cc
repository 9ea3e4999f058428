#include "base/json.h"

#include "base/text.h"

namespace h5jet {

// A byte that is not UTF-8 becomes a lone surrogate, as in Python's file names.
Json::Json(std::string_view value) { text_ = '"' + escaped(value, "\"\\", "\\u00", "\\udc") + '"'; }

Json Json::object(std::span<const Member> members) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : members) parts.push_back(Json(name).text_ + ": " + value.text_);
  Json result;
  result.text_ = '{' + join(parts, ", ") + '}';
  return result;
}

Json Json::object(std::initializer_list<Member> members) { return object(std::span(members)); }

}  // namespace h5jet
