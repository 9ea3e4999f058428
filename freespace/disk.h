// One file's bytes, as the ledger and the reclaimer need them. Tests fake it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "freespace/range.h"

namespace h5jet::freespace {

enum class SyncResult : std::uint8_t { done, unsupported, lost_writes };

// A function that returns false may have done part of its work.
class Disk {
 public:
  virtual ~Disk() = default;

  [[nodiscard]] virtual std::uint64_t block_size() const = 0;

  // False also if the file ends first.
  [[nodiscard]] virtual bool read(std::uint64_t offset, Bytes bytes) const = 0;
  [[nodiscard]] virtual bool write(std::uint64_t offset, ConstBytes bytes) = 0;

  // Makes the range read as zeros, and never lengthens the file.
  [[nodiscard]] virtual bool zero(Range range) = 0;

  // Gives whole blocks back if the file system can, and returns how many bytes that saved.
  virtual std::uint64_t punch(Range blocks) = 0;

  [[nodiscard]] virtual bool grow_to(std::uint64_t size) = 0;    // if it is shorter
  [[nodiscard]] virtual bool shrink_to(std::uint64_t size) = 0;  // if it is longer

  [[nodiscard]] virtual SyncResult sync() = 0;

  // A few bytes that are kept beside the file where the file system allows it. Empty is none.
  [[nodiscard]] virtual std::vector<std::byte> hint() const = 0;
  virtual void set_hint(ConstBytes bytes) = 0;
};

}  // namespace h5jet::freespace
