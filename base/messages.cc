#include "base/messages.h"

#include <cstdio>
#include <system_error>

namespace h5jet {

std::string error_text(int code) { return std::generic_category().message(code); }

void warn(std::string_view message) noexcept {
  static_cast<void>(std::fprintf(stderr, "h5jet: %.*s\n", static_cast<int>(message.size()), message.data()));
}

}  // namespace h5jet
