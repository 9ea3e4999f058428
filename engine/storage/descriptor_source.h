#pragma once

#include <optional>

#include "engine/storage/byte_source.h"

namespace h5jet::engine {

// Reads with pread from a descriptor that HDF5 owns.
class DescriptorSource final : public ByteSource {
 public:
  explicit DescriptorSource(int descriptor) : descriptor_(descriptor) {}

  bool read(std::span<const ByteRange> ranges, Bytes buffer) noexcept override;
  bool watch(ByteRange range) noexcept override;
  [[nodiscard]] unsigned io_depth() const noexcept override { return 1; }

 private:
  int descriptor_;
  std::optional<bool> can_watch_;
};

}  // namespace h5jet::engine
