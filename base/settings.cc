#include "base/settings.h"

#include "base/sources.h"
#include "base/text.h"

namespace h5jet {

const Settings& settings() {
  static const Settings* const loaded = [] {
    const auto* result = new Settings(load_settings(current_surroundings()));
    for (const std::string& problem : result->problems) warn(problem);
    return result;
  }();
  return *loaded;
}

}  // namespace h5jet
