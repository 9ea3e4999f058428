#include "base/messages.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <optional>
#include <system_error>
#include <utility>

namespace h5jet {
namespace {

// Of the file at stderr's descriptor, if it has a name and is open for update, as HDF5 opens its files.
std::optional<std::pair<dev_t, ino_t>> updated_file_at_stderr() noexcept {
  struct stat status{};
  if (fstat(STDERR_FILENO, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink == 0) return std::nullopt;
  if ((fcntl(STDERR_FILENO, F_GETFL) & (O_ACCMODE | O_APPEND)) != O_RDWR) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

const auto updated_file_at_load = updated_file_at_stderr();

// After a program has closed stderr, the next file that it opens gets that descriptor.
bool stderr_may_be_data() noexcept {
  const auto file = updated_file_at_stderr();
  return file && file != updated_file_at_load;
}

}  // namespace

std::string error_text(int code) { return std::generic_category().message(code); }

void print_on_stderr(std::string_view before, std::string_view text, std::string_view after) noexcept {
  if (stderr_may_be_data()) return;
  static_cast<void>(std::fprintf(stderr, "%.*s%.*s%.*s", static_cast<int>(before.size()), before.data(),
                                 static_cast<int>(text.size()), text.data(), static_cast<int>(after.size()),
                                 after.data()));
}

void warn(std::string_view message) noexcept { print_on_stderr("h5jet: ", message, "\n"); }

}  // namespace h5jet
