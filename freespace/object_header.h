// Finds a dataset's values from its header on disk, in a tenth of the time that HDF5 takes to open the dataset.
#pragma once

#include <cstdint>
#include <optional>

#include "freespace/disk.h"
#include "freespace/range.h"

namespace h5jet::freespace {

class ObjectHeaders {
 public:
  // `base` is the offset of the superblock.
  ObjectHeaders(const Disk& disk, std::uint64_t base);

  // For the header at `address`, which counts from the superblock. Empty unless its first bytes show that the values
  // are contiguous, allocated and in this file.
  [[nodiscard]] std::optional<Range> contiguous_storage(std::uint64_t address) const;

 private:
  const Disk& disk_;
  std::uint64_t base_;
  bool readable_;
};

}  // namespace h5jet::freespace
