// The footer in which a file remembers its free sections. docs/free-space.md specifies the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "freespace/range.h"

namespace h5jet::freespace {

class Disk;

inline constexpr std::uint32_t kLedgerVersion = 1;
inline constexpr std::size_t kTrailerSize = 56;
inline constexpr std::size_t kLargestLedger = 1024 * kMiB;

enum class LedgerState : std::uint8_t {
  absent,
  valid,
  stale,    // written for another place or an earlier life of the file
  damaged,  // fails its checksum or breaks the format
  newer,    // of a later version
};
std::string_view name_of(LedgerState state) noexcept;

// The sections of one class.
struct SectionGroup {
  std::uint32_t type = 0;
  std::string name;
  std::uint32_t serial_size = 0;
  std::vector<Range> ranges;
  std::vector<std::byte> states;  // serial_size bytes for each range

  [[nodiscard]] ConstBytes state(std::size_t index) const {
    return ConstBytes(states).subspan(index * serial_size, serial_size);
  }
  bool operator==(const SectionGroup&) const = default;
};

struct Ledger {
  std::uint64_t offset = 0;      // of its own first byte
  std::uint64_t superblock = 0;  // the offset of the file's
  std::uint64_t nonce = 0;
  std::vector<SectionGroup> groups;

  // The bytes that it takes up.
  [[nodiscard]] Range place() const noexcept;

  // The ranges of all groups, in order.
  [[nodiscard]] std::vector<Range> sorted_ranges() const;

  bool operator==(const Ledger&) const = default;
};

std::vector<std::byte> encode(const Ledger& ledger);

// The extended attribute that locates a ledger after other software has appended to the file.
std::vector<std::byte> encode_hint(const Ledger& ledger);

// If the state is `valid`, the sections are disjoint and lie between the superblock and the ledger. Else it is empty.
struct FoundLedger {
  LedgerState state = LedgerState::absent;
  Ledger ledger;
};

// `allocated` runs from the superblock to HDF5's end of allocation.
FoundLedger find_ledger(const Disk& disk, Range allocated);

}  // namespace h5jet::freespace
