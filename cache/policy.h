// The order in which chunks are preempted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "cache/intrusive_list.h"

namespace h5jet::cache {

// What a policy knows of a chunk. The cache's entries derive from it.
struct Resident {
  std::uint64_t identity = 0;  // a hash of the key, which outlives the entry
  std::size_t bytes = 0;       // held in memory; fixed from `admit` to `remove`
  std::size_t pass_bytes = 0;  // using this many bytes finishes the chunk
  float w0 = 0.75F;            // how strongly it is preferred as the victim once finished
  bool dirty = false;

  // The rest belongs to the policy.
  std::uint8_t queue = 0;  // which list holds it
  std::uint8_t marks = 0;
  Link<Resident> link;
  std::size_t progress = 0;     // bytes used in the current pass; 0 once it is finished
  std::uint64_t last_use = 0;   // on a clock that counts uses
  std::uint64_t queued_at = 0;  // on a clock that counts admitted bytes
};

// Not thread-safe. Only `admit` allocates or throws. Its decisions depend on nothing but the calls made to it.
class Policy {
 public:
  virtual ~Policy() = default;

  // A chunk enters memory, and `used_bytes` of it are read or written: 0 when it is prefetched.
  // If this throws, the chunk was not admitted.
  virtual void admit(Resident& chunk, std::size_t used_bytes) = 0;
  virtual void use(Resident& chunk, std::size_t used_bytes) noexcept = 0;

  // The chunk to preempt among those that `can_go` accepts, or null. It stays until `remove`.
  virtual Resident* victim(const std::function<bool(const Resident&)>& can_go) noexcept = 0;

  // An eviction if the chunk is the latest victim, and otherwise a plain drop.
  virtual void remove(Resident& chunk) noexcept = 0;
};

// LIRS order with the w0 look-ahead, for a cache of about `capacity` bytes.
std::unique_ptr<Policy> make_lirs_policy(std::size_t capacity);

}  // namespace h5jet::cache
