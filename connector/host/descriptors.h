// How close the process is to its limit on open files.
#pragma once

#include <cstdint>

namespace h5jet::host {

struct Descriptors {
  std::uint64_t limit = 0;
  // An estimate: the numbers from the lowest free one up to the limit. It is 0 exactly if none is free.
  std::uint64_t spare = 0;
};

Descriptors count_descriptors() noexcept;

}  // namespace h5jet::host
