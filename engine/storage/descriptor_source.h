// Reads with pread from a descriptor that HDF5 owns. A request may hang, so it holds nothing that fork or exit waits
// for.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "engine/storage/byte_source.h"
#include "engine/storage/storage_speed.h"

namespace h5jet::engine {

class DescriptorSource final : public ByteSource {
 public:
  // The sources of one file share `speed`.
  DescriptorSource(int descriptor, std::shared_ptr<StorageSpeed> speed)
      : descriptor_(descriptor), speed_(std::move(speed)) {}

  bool read(std::uint64_t offset, Bytes buffer) noexcept override;
  [[nodiscard]] Kind kind() const noexcept override { return speed_->is_slow() ? Kind::kSlow : Kind::kWarm; }
  [[nodiscard]] std::chrono::nanoseconds latency() const noexcept override { return speed_->latency(); }
  [[nodiscard]] bool streams_well() const noexcept override;
  void probe(std::uint64_t offset) noexcept override;
  bool watch(ByteRange range) noexcept override;

  // Waits a limited time for the requests in flight. One that outlasts it is inside the kernel, which keeps the file
  // open for it.
  void revoke() noexcept override;

 private:
  class Request;

  [[nodiscard]] std::uint32_t requests_in_flight() const noexcept;
  void time_one_byte(std::uint64_t offset) noexcept;

  const int descriptor_;
  const std::shared_ptr<StorageSpeed> speed_;
  std::optional<bool> can_watch_;
  std::atomic<bool> revoked_{false};
  // Their number, below the fork generation in which they began. A child has none of its parent's.
  std::atomic<std::uint64_t> in_flight_{0};
};

}  // namespace h5jet::engine
