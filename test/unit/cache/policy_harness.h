// A cache of nothing but bookkeeping, which drives a policy as the real one does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/bytes.h"
#include "cache/policy.h"

namespace h5jet::cache {

class PolicyHarness {
 public:
  static constexpr std::size_t kChunk = kMiB;

  PolicyHarness(std::unique_ptr<Policy> made, std::size_t room_bytes) : policy(std::move(made)), room(room_bytes) {}

  // Says whether it was a hit. A new chunk is a copy of `model`.
  bool touch(std::uint64_t id, std::size_t used_bytes = kChunk) {
    if (holds(id)) {
      policy->use(residents.at(id), used_bytes);
      return true;
    }
    while (bytes + model.bytes > room && evict()) {
    }
    Resident& chunk = residents[id] = model;
    chunk.identity = id;
    bytes += chunk.bytes;
    policy->admit(chunk, used_bytes);
    return false;
  }

  // The hits among `count` consecutive chunks.
  std::size_t scan(std::uint64_t first, std::size_t count, std::size_t used_bytes = kChunk) {
    std::size_t hits = 0;
    for (std::uint64_t id = first; id < first + count; ++id) hits += touch(id, used_bytes) ? 1 : 0;
    return hits;
  }

  std::optional<std::uint64_t> evict() {
    const Resident* victim = policy->victim([this](const Resident&) { return ++examined != 0; });
    if (victim == nullptr) return std::nullopt;
    const std::uint64_t id = victim->identity;
    drop(id);
    return id;
  }

  void drop(std::uint64_t id) {
    policy->remove(residents.at(id));
    bytes -= residents.at(id).bytes;
    residents.erase(id);
  }

  [[nodiscard]] bool holds(std::uint64_t id) const { return residents.contains(id); }

  Resident model{.bytes = kChunk, .pass_bytes = kChunk};
  std::unordered_map<std::uint64_t, Resident> residents;
  std::unique_ptr<Policy> policy;
  std::size_t room;
  std::size_t bytes = 0;
  std::size_t examined = 0;  // chunks that `victim` asked about
};

}  // namespace h5jet::cache
