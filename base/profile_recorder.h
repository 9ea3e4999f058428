// Fills this process's record for `h5jet profile`. Any thread may call these. What finds no room on the disk or in
// memory is left out, and the program goes on.
#pragma once

#include <string_view>

#include "base/profile_record.h"

namespace h5jet::profile {

// Whether the process runs under `h5jet profile`. Call the others only if it does.
bool is_on();

// One dataset's part of a read or write.
struct Access {
  Counts counts;
  Shape extent;
  Shape box;  // around the selection
  std::array<std::uint64_t, Shape::kMostAxes> corner{};
  bool fills_box = false;
};

// Between two instants the process was in `phase`, except that it waited for storage for `storage_wait` of that time.
void record_time(Phase phase, std::uint64_t from, std::uint64_t to, std::uint64_t storage_wait) noexcept;
void record_access(const Dataset& dataset, const Access& access) noexcept;
void record_open(std::string_view file, std::uint64_t time) noexcept;

}  // namespace h5jet::profile
