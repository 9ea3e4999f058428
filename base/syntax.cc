#include "base/syntax.h"

#include <algorithm>
#include <utility>

#include "base/keys.h"
#include "base/text.h"

namespace h5jet {
namespace {

bool is_quote(char letter) { return letter == '"' || letter == '\''; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string_view unquote(std::string_view text) {
  text = trim(text);
  if (text.size() < 2 || !is_quote(text.front()) || text.back() != text.front()) return text;
  return trim(text.substr(1, text.size() - 2));
}

// The first position outside a quoted value for which `ends` holds, or the size.
std::size_t find_end(std::string_view text, bool (*ends)(std::string_view, std::size_t)) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (ends(text, at)) return at;
    if (!is_quote(text[at])) continue;
    const std::string_view before = trim(text.substr(0, at));
    const std::size_t closing = text.find(text[at], at + 1);
    if ((before.ends_with('=') || before.ends_with(':')) && closing != std::string_view::npos) at = closing;
  }
  return text.size();
}

bool starts_comment(std::string_view line, std::size_t at) {
  return (line[at] == '#' || line[at] == ';') && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t');
}

// A comma between digits stays in its value, so that w0=0,75 is refused and not read as w0=0.
bool ends_option(std::string_view text, std::size_t at) {
  return text[at] == ',' && !(at > 0 && at + 1 < text.size() && is_digit(text[at - 1]) && is_digit(text[at + 1]));
}

// The user's text as it appears in a one-line message.
std::string cite(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return '"' + shown + (text.size() > kLongest ? "...\"" : "\"");
}

// Text pasted from a web page has no-break spaces, which no message could show.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string plain;
  while (!text.empty()) {
    const bool found = text.starts_with(kNoBreakSpace);
    plain += found ? ' ' : text.front();
    text.remove_prefix(found ? kNoBreakSpace.size() : 1);
  }
  return plain;
}

std::string key_names() {
  std::string names;
  for (const Key& key : keys()) names.append(names.empty() ? "" : ", ").append(key.name);
  return names;
}

void apply_setting(std::string_view setting, std::string_view place, Settings& settings) {
  setting = trim(setting);
  if (setting.empty()) return;
  const auto refuse = [&](const std::string& why) { settings.problems.push_back(std::string(place) + ": " + why); };

  const std::size_t sign = setting.find_first_of("=:");
  if (sign == std::string_view::npos) {
    refuse("cannot read " + cite(setting) + "; expected key=value, with a key among " + key_names());
    return;
  }
  const std::string_view typed_name = unquote(setting.substr(0, sign));
  std::string name = lower_case(typed_name);
  std::ranges::replace(name, '-', '_');
  const auto key = std::ranges::find(keys(), name, &Key::name);
  if (key == keys().end()) {
    refuse("unknown key " + cite(typed_name) + "; expected one of " + key_names());
    return;
  }
  const std::string_view value = unquote(setting.substr(sign + 1));
  if (!value.empty() && is_quote(value.front())) {
    refuse("the quotes around the value of " + name + " do not match; expected " + std::string(key->accepts));
  } else if (!key->assign(settings, value)) {
    refuse("bad value " + cite(value) + " for " + name + "; expected " + std::string(key->accepts));
  }
}

}  // namespace

void apply_options(std::string_view options, std::string_view place, Settings& settings) {
  options = unquote(options);  // container environment files keep the quotes
  while (!options.empty()) {
    const std::size_t end = find_end(options, ends_option);
    apply_setting(options.substr(0, end), place, settings);
    options.remove_prefix(std::min(end + 1, options.size()));
  }
}

void apply_config(std::string_view text, std::string_view place, Settings& settings) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos) {
    settings.problems.push_back(std::string(place) + ": the file is UTF-16 or binary; save it as UTF-8 text");
    return;
  }
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  const std::string plain = with_plain_spaces(text);
  std::size_t number = 0;
  for (const std::string_view line : split(plain, line_end)) {
    const std::string line_place = std::string(place) + ':' + std::to_string(++number);
    apply_setting(line.substr(0, find_end(line, starts_comment)), line_place, settings);
  }
}

}  // namespace h5jet
