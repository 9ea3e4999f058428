#pragma once

#include "freespace/disk.h"

namespace h5jet::freespace {

// Borrows a file descriptor, and leaves its position alone until `punch`, which is for a file that is closing.
class PosixDisk final : public Disk {
 public:
  explicit PosixDisk(int descriptor);

  [[nodiscard]] bool is_regular_file() const noexcept { return regular_; }

  [[nodiscard]] std::uint64_t block_size() const override { return block_size_; }
  bool read(std::uint64_t offset, Bytes bytes) const override;
  bool write(std::uint64_t offset, ConstBytes bytes) override;
  bool zero(Range range) override;
  std::uint64_t punch(Range blocks) override;
  bool grow_to(std::uint64_t size) override;
  bool shrink_to(std::uint64_t size) override;
  SyncResult sync() override;
  [[nodiscard]] std::vector<std::byte> hint() const override;
  void set_hint(ConstBytes bytes) override;

 private:
  // The part of `range` from its first byte that may hold data. This moves the position.
  [[nodiscard]] Range skip_hole(Range range) const;

  int descriptor_;
  std::uint64_t block_size_ = 4 * kKiB;
  bool regular_ = false;
  bool can_punch_ = true;
};

}  // namespace h5jet::freespace
