// Reads ranges of a file without HDF5, from any thread.
#pragma once

#include <cstdint>
#include <span>

#include "base/bytes.h"

namespace h5jet::engine {

struct ByteRange {
  std::uint64_t offset = 0;
  std::size_t size = 0;
};

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Puts the ranges end to end into `buffer`. False if any cannot be read in full.
  virtual bool read(std::span<const ByteRange> ranges, Bytes buffer) noexcept = 0;

  // Call before raw bytes are read to be kept. False if a later change of them could pass unnoticed.
  virtual bool watch(ByteRange /*range*/) noexcept { return true; }

  // How many reads should be in flight at once. At 1 a read takes no longer than a copy, and the CPU worker that
  // decodes the bytes also reads them. Above that, I/O workers read.
  [[nodiscard]] virtual unsigned io_depth() const noexcept = 0;
};

}  // namespace h5jet::engine
