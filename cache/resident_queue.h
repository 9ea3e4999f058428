// A queue threaded through its residents, oldest first. A resident is in at most one.
#pragma once

#include <cstddef>
#include <functional>

#include "cache/policy.h"

namespace h5jet::cache {

class ResidentQueue {
 public:
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] Resident* oldest() const noexcept { return oldest_; }
  [[nodiscard]] Resident* newest() const noexcept { return newest_; }

  [[nodiscard]] Resident* oldest(const std::function<bool(const Resident&)>& accepts) const {
    Resident* chunk = oldest_;
    while (chunk != nullptr && !accepts(*chunk)) chunk = chunk->newer;
    return chunk;
  }

  void push(Resident& chunk) noexcept {
    chunk.older = newest_;
    chunk.newer = nullptr;
    (newest_ != nullptr ? newest_->newer : oldest_) = &chunk;
    newest_ = &chunk;
    bytes_ += chunk.bytes;
  }

  void erase(Resident& chunk) noexcept {
    (chunk.older != nullptr ? chunk.older->newer : oldest_) = chunk.newer;
    (chunk.newer != nullptr ? chunk.newer->older : newest_) = chunk.older;
    bytes_ -= chunk.bytes;
  }

 private:
  Resident* oldest_ = nullptr;
  Resident* newest_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace h5jet::cache
