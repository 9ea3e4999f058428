// A queue of residents, oldest first, that knows how many bytes they hold. A resident is in at most one.
#pragma once

#include <cstddef>

#include "cache/policy.h"

namespace h5jet::cache {

class ResidentQueue : private IntrusiveList<Resident, &Resident::link> {
 public:
  using IntrusiveList::newest;
  using IntrusiveList::oldest;

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

  void push(Resident& chunk) noexcept {
    IntrusiveList::push(chunk);
    bytes_ += chunk.bytes;
  }

  void erase(Resident& chunk) noexcept {
    IntrusiveList::erase(chunk);
    bytes_ -= chunk.bytes;
  }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace h5jet::cache
