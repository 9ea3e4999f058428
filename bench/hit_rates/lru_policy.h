// Least recently used: the baseline for benchmarks, and the simplest policy that passes the policies' tests.
#pragma once

#include "cache/policy.h"
#include "cache/resident_queue.h"

namespace h5jet::cache {

class LruPolicy final : public Policy {
 public:
  void admit(Resident& chunk, std::size_t /*used_bytes*/) override { order_.push(chunk); }
  void use(Resident& chunk, std::size_t /*used_bytes*/) noexcept override {
    order_.erase(chunk);
    order_.push(chunk);
  }
  Resident* victim(const std::function<bool(const Resident&)>& can_go) noexcept override {
    return order_.oldest(can_go);
  }
  void remove(Resident& chunk) noexcept override { order_.erase(chunk); }

 private:
  ResidentQueue order_;
};

}  // namespace h5jet::cache
