// Reads ranges of a file, past HDF5's chunk cache and filters.
#pragma once

#include <chrono>
#include <cstdint>

#include "base/bytes.h"

namespace h5jet::engine {

struct ByteRange {
  [[nodiscard]] std::uint64_t end() const { return offset + size; }

  std::uint64_t offset = 0;
  std::size_t size = 0;
};

// A request that nobody waits for any more may still be running, so whatever makes one holds a shared pointer.
class ByteSource {
 public:
  enum class Kind : std::uint8_t {
    kWarm,    // a read takes about as long as a copy, so the thread that decodes the bytes also reads them
    kSlow,    // a read waits for a disk or a network, so I/O workers make many at once
    kSerial,  // only the calling thread may read, outside any task, so requests should be few and large
  };

  virtual ~ByteSource() = default;

  // One request, for as many bytes as `buffer` has. False if they cannot all be read.
  virtual bool read(std::uint64_t offset, Bytes buffer) noexcept = 0;

  // It may change between kWarm and kSlow at any time.
  [[nodiscard]] virtual Kind kind() const noexcept = 0;
  [[nodiscard]] bool is_slow() const noexcept { return kind() == Kind::kSlow; }
  // Of a recent request, while it is slow.
  [[nodiscard]] virtual std::chrono::nanoseconds latency() const noexcept { return {}; }

  // Whether, although slow, it gives one reader that goes through the file in order all that it can deliver.
  [[nodiscard]] virtual bool streams_well() const noexcept { return false; }

  // Reads one byte, to find out whether the source is slow before the first large read would.
  virtual void probe(std::uint64_t /*offset*/) noexcept {}

  // Call before raw bytes are read to be kept. False if a later change of them could pass unnoticed.
  virtual bool watch(ByteRange /*range*/) noexcept { return true; }

  // Call before the file closes. Every later request fails.
  virtual void revoke() noexcept {}
};

}  // namespace h5jet::engine
