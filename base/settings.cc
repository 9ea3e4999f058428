#include "base/settings.h"

#include <atomic>

#include "base/messages.h"
#include "base/sources.h"

namespace h5jet {
namespace {

constinit std::atomic<bool> fixed{false};

}  // namespace

bool settings_are_fixed() noexcept { return fixed; }

const Settings& settings() {
  static const Settings* const loaded = [] {
    const auto* result = new Settings(load_settings(current_surroundings()));
    for (const std::string& problem : result->problems) warn(problem);
    fixed = true;
    return result;
  }();
  return *loaded;
}

}  // namespace h5jet
