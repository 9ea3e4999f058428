// The free space of one file from its open to its close, and the order of the writes that keeps a crash harmless:
//
//   before the first reuse:  erase the ledger, sync
//   at close:                HDF5 writes a superblock that makes room for the ledger, sync, shorten, punch, write it
//
// So a ledger on disk lists only bytes to which nothing on disk refers. Any failure stops the reclaimer for good, and
// that loses space and nothing else. No member throws.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/space_stats.h"
#include "freespace/disk.h"
#include "freespace/ledger.h"
#include "freespace/manager.h"

namespace h5jet::freespace {

enum class Verdict : std::uint8_t {
  clear,
  sound,  // clear, and no two objects overlap either, so whatever HDF5 frees later is really free
  overlap,
  unknown,
};

// Compares sorted, disjoint ranges with the file's live objects. An empty one stands for a file that is known to be
// sound.
using HoleCheck = std::function<Verdict(std::span<const Range>)>;

class Reclaimer {
 public:
  // `allocated` runs from the superblock to the end of allocation. `fresh` says that the file was just created.
  Reclaimer(Disk& disk, ClassList classes, Range allocated, bool fresh, const HoleCheck& check) noexcept;

  [[nodiscard]] bool stopped() const noexcept { return !manager_; }
  void stop(SpaceCounter why) noexcept;

  // A place that reads as zeros, unless it is for metadata; `end` is the end of allocation. Empty, with `end`
  // unchanged, once stopped.
  std::optional<std::uint64_t> allocate(const Request& request, std::uint64_t& end) noexcept;

  // Takes a range that HDF5 has freed and then given up. The file on disk may still refer to it, so until the close it
  // is reused only as HDF5 itself would: for values that fit into it, or by cutting it off the end of the file.
  void adopt(Range range) noexcept;

  // Takes what HDF5 calls free, right after a flush. That holds until HDF5 allocates or writes: then call `forget`.
  void learn(std::vector<Range> holes, std::uint64_t end, const HoleCheck& check) noexcept;
  void forget() noexcept { learned_.clear(); }

  // The end of allocation for the last superblock; the file is at least that long. Empty if there is nothing to do.
  std::optional<std::uint64_t> plan_close(std::uint64_t end) noexcept;

  // After that superblock is written. False if a sync has reported lost writes, which close(2) will not do again.
  [[nodiscard]] bool finish_close() noexcept;
  // After that: whether the file on disk is known to be sound.
  [[nodiscard]] bool left_sound() const noexcept;

 private:
  template <typename Step>
  bool attempt(const Step& step) noexcept;

  bool load(const HoleCheck& check);
  bool passes(std::vector<Range> holes, std::uint64_t end, const HoleCheck& check);
  bool lies_below(std::uint64_t end);
  bool erase_ledger();
  std::uint64_t place(const Request& request, std::uint64_t& end);
  bool sync();
  bool plan(std::uint64_t end);
  bool finish();

  Disk& disk_;
  const Range opened_;
  const bool fresh_;
  std::optional<Manager> manager_;
  Range old_ledger_;  // while it is on disk
  const bool opened_sound_;
  bool sound_;
  bool allocated_ = false;
  std::optional<Manager> adopted_;  // from the first adoption
  std::uint64_t small_bytes_ = 0;   // of small values allocated since
  bool adopted_are_checked_ = true;
  bool lost_writes_ = false;
  std::vector<Range> learned_;
  std::optional<std::uint64_t> planned_end_;
  std::optional<Ledger> new_ledger_;
};

}  // namespace h5jet::freespace
