#include "base/text.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/bytes.h"

namespace h5jet {

std::string_view trim(std::string_view text) noexcept {
  constexpr std::string_view kBlanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::optional<std::string> read_small_file(const std::string& path) {
  const auto close_keeping_errno = [](std::FILE* file) {
    const int cause = errno;
    static_cast<void>(std::fclose(file));
    errno = cause;
  };
  const std::unique_ptr<std::FILE, decltype(close_keeping_errno)> file(std::fopen(path.c_str(), "re"));
  if (!file) return std::nullopt;

  // Files under /proc and /sys do not know their size.
  std::string text;
  std::array<char, 4 * kKiB> block{};
  while (std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) return std::nullopt;
    if (text.size() > kMiB) {
      errno = EFBIG;
      return std::nullopt;
    }
  }
  return text;
}

std::string error_text(int code) { return std::generic_category().message(code); }

void warn(std::string_view message) noexcept {
  static_cast<void>(std::fprintf(stderr, "h5jet: %.*s\n", static_cast<int>(message.size()), message.data()));
}

}  // namespace h5jet
