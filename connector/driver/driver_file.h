// What the driver adds to one writable sec2 file. Until it is armed, it does exactly what sec2 does.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "connector/host/api.h"
#include "freespace/posix_disk.h"
#include "freespace/reclaimer.h"

namespace h5jet::driver {

// Allocates at the end of the file, as HDF5 does for a driver with no allocator.
haddr_t allocate_at_end(H5FD_t& file, H5FD_mem_t type, hsize_t size, hsize_t alignment = 1) noexcept;

class DriverFile {
 public:
  DriverFile(H5FD_t& file, bool fresh) noexcept;

  [[nodiscard]] unsigned long number() const noexcept { return file_.fileno; }
  [[nodiscard]] bool fresh() const noexcept { return fresh_; }
  [[nodiscard]] std::uint64_t base() const noexcept { return file_.base_addr; }
  [[nodiscard]] const freespace::Disk& disk() const noexcept { return *disk_; }  // from the start of `arm`

  // The overlay turns HDF5's metadata accumulator off, but HDF5 can turn it on again.
  [[nodiscard]] bool accumulates_metadata() const noexcept {
    return (file_.feature_flags & H5FD_FEAT_ACCUMULATE_METADATA) != 0;
  }

  // True only the first time, since several identifiers can share one H5FD_t.
  bool claim_first_open() noexcept;

  // False if this is not a regular file.
  bool arm(const freespace::HoleCheck& check);

  // Whether it is armed and has met no reason to stop.
  bool active() noexcept;

  // Ranges here count from the superblock, as HDF5 gives them.

  // How much of one of its holes HDF5 would hand out at once, given the file's alignment.
  [[nodiscard]] std::uint64_t usable_size(freespace::Range hole) const noexcept;
  void adopt(freespace::Range hole) noexcept;

  void learn(std::vector<freespace::Range> holes, const freespace::HoleCheck& check) noexcept;
  void stop(SpaceCounter why) noexcept;

  haddr_t allocate(H5FD_mem_t type, hsize_t size) noexcept;
  void wrote(H5FD_mem_t type, haddr_t address, bool succeeded) noexcept;

  // HDF5 closes with truncate, flush, truncate, a write of the superblock, and close.
  void flushed_for_close() noexcept { flushed_for_close_ = true; }
  bool takes_over_truncate(bool closing) noexcept;
  [[nodiscard]] bool finish_close() noexcept;

 private:
  [[nodiscard]] std::uint64_t end() const noexcept { return file_.cls->get_eoa(&file_, H5FD_MEM_DEFAULT); }

  H5FD_t& file_;
  const bool fresh_;
  const int descriptor_;
  const bool was_sealed_;  // before HDF5 wrote anything
  const pid_t process_;
  const std::uint64_t forks_;
  hsize_t alignment_ = 1;          // taken over from HDF5
  std::uint64_t highest_end_ = 0;  // the file may hold deleted bytes up to here, though the reclaimer has cut them off
  bool opened_ = false;
  bool flushed_for_close_ = false;
  bool planned_ = false;
  std::optional<freespace::PosixDisk> disk_;
  std::optional<freespace::Reclaimer> reclaimer_;
};

}  // namespace h5jet::driver
