// The order in which chunks are preempted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace h5jet::cache {

// What a policy knows of a chunk. The cache's entries derive from it.
struct Resident {
  std::uint64_t identity = 0;  // a hash of the key, which outlives the entry
  std::size_t bytes = 0;       // held in memory
  std::size_t pass_bytes = 0;  // using this many bytes finishes the chunk
  float w0 = 0.75F;            // how strongly it is preferred as the victim once finished
  bool dirty = false;

  // The rest belongs to the policy.
};

// Not thread-safe. Only `admit` allocates or throws. Its decisions depend on nothing but the calls made to it.
class Policy {
 public:
  // Upper bound on a policy's own memory for each resident, remembered evictions included.
  static constexpr std::size_t kBytesPerResident = 96;

  virtual ~Policy() = default;

  // A chunk enters memory, and `used_bytes` of it are read or written: 0 when it is read ahead.
  virtual void admit(Resident& chunk, std::size_t used_bytes) = 0;
  virtual void use(Resident& chunk, std::size_t used_bytes) noexcept = 0;

  // The chunk to preempt among those that `can_go` accepts, or null. It stays until `remove`.
  virtual Resident* victim(const std::function<bool(const Resident&)>& can_go) noexcept = 0;
  virtual void remove(Resident& chunk) noexcept = 0;
};

// LIRS order with the w0 look-ahead, for a cache of about `capacity` bytes.
std::unique_ptr<Policy> make_lirs_policy(std::size_t capacity);

}  // namespace h5jet::cache
