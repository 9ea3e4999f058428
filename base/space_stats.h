// What `reclaim=on` did, for the whole process: the `reclaim` object of the report.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/json.h"

namespace h5jet {

// Each name is a key of the report, and so a public interface.
#define H5JET_SPACE_COUNTERS(X) \
  X(files)                      \
  X(ledgers_absent)             \
  X(ledgers_valid)              \
  X(ledgers_stale)              \
  X(ledgers_damaged)            \
  X(ledgers_newer)              \
  X(ledgers_written)            \
  X(skipped_driver)             \
  X(skipped_strategy)           \
  X(skipped_swmr)               \
  X(skipped_format)             \
  X(stopped_fork)               \
  X(stopped_overlap)            \
  X(stopped_error)              \
  X(syncs)                      \
  X(sync_nanoseconds)           \
  X(checks)                     \
  X(check_nanoseconds)

enum class SpaceCounter : std::uint8_t {
#define H5JET_ENUMERATOR(name) name,
  H5JET_SPACE_COUNTERS(H5JET_ENUMERATOR)
#undef H5JET_ENUMERATOR
};

struct ClassTally {
  std::atomic<std::uint64_t> reused_bytes{0};
  std::atomic<std::uint64_t> trimmed_bytes{0};
  std::atomic<std::uint64_t> punched_bytes{0};
  std::atomic<std::uint64_t> faults{0};
};

// All of these are lock-free and safe from any thread.
void count(SpaceCounter counter, std::uint64_t amount = 1) noexcept;
std::uint64_t value_of(SpaceCounter counter) noexcept;
ClassTally& tally_of_class(std::string_view name);  // lives as long as the process

Json space_stats_json();
void reset_space_stats() noexcept;

}  // namespace h5jet
