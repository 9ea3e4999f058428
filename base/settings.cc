#include "base/settings.h"

#include <algorithm>
#include <atomic>

#include "base/messages.h"
#include "base/once.h"
#include "base/sources.h"

namespace h5jet {
namespace {

constinit std::atomic<const Settings*> loaded{nullptr};

}  // namespace

bool settings_are_fixed() noexcept { return loaded != nullptr; }

const Settings& settings() {
  return made_once(
      loaded, [] { return std::make_unique<const Settings>(load_settings(current_environment())); },
      [](const Settings& made) { std::ranges::for_each(made.problems, warn); });
}

}  // namespace h5jet
