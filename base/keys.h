// The keys that settings have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/settings.h"

namespace h5jet {

// What `auto` leaves in a member of Settings, until load_settings puts the machine's default there.
inline constexpr std::size_t kAutomaticSize = SIZE_MAX;
inline constexpr unsigned kAutomaticCount = 0;

inline constexpr unsigned kMostThreads = 1024;

struct Key {
  std::string_view name;
  std::string_view accepts;                                    // completes "expected ..."
  bool (*assign)(Settings& settings, std::string_view value);  // changes nothing if it refuses the value
};

std::span<const Key> keys() noexcept;

}  // namespace h5jet
