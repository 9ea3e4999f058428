#include "base/small_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/bytes.h"

namespace h5jet {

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

}  // namespace h5jet
