// What an open file allows.
#pragma once

#include <optional>

#include "base/stats.h"
#include "connector/host/native.h"

namespace h5jet::describe {

// H5F_ACC_RDWR, H5F_ACC_SWMR_WRITE and H5F_ACC_SWMR_READ, whose macros call into the library.
inline constexpr unsigned kWritable = 0x01;
inline constexpr unsigned kSwmrWrite = 0x20;
inline constexpr unsigned kSwmrRead = 0x40;
inline constexpr unsigned kSwmr = kSwmrWrite | kSwmrRead;

// What H5Pset_chunk_cache or H5Pset_cache set. A dapl may leave each to the fapl.
struct ChunkCache {
  std::optional<std::size_t> slots;
  std::optional<std::size_t> bytes;
  std::optional<float> w0;

  // How many bytes HDF5 would cache for a dataset with these settings.
  [[nodiscard]] std::size_t capacity(const ChunkCache& file) const {
    return slots.value_or(file.slots.value_or(1)) == 0 ? 0 : bytes.value_or(file.bytes.value_or(0));
  }
};

// From a fapl or a dapl.
ChunkCache describe_chunk_cache(const host::Api& h5, hid_t plist);

enum class Driver : std::uint8_t { kSec2, kCore, kMpi, kOther };

struct File {
  Driver driver = Driver::kOther;
  int descriptor = -1;  // with the sec2 driver
  bool page_buffer = false;
  // Under MPI: any look at the file's metadata may be a collective call, or other ranks may be changing it.
  bool shared_metadata = false;
  ChunkCache chunk_cache;
};

// From the fapl that it was opened with. The caller has muted HDF5's error printing.
File describe_file(const host::NativeFile& file, hid_t fapl);

// For a file that HDF5 opened without a callback, as through an external link. If `may_use_mpi`, it is taken for an MPI
// file without a query, since H5Fget_access_plist would be collective.
File describe_linked_file(const host::NativeFile& file, bool may_use_mpi);

// This process's part in single-writer/multiple-reader access.
enum class Swmr : std::uint8_t { kOff, kReader, kWriter };

struct Access {
  std::optional<Reason> refuses_reads;
  std::optional<Reason> refuses_writes;
  // A layout that does not keep the rules of docs/swmr.md must refuse with Reason::swmr unless this is kOff.
  Swmr swmr = Swmr::kOff;
};

Access describe_access(const host::NativeFile& file);

}  // namespace h5jet::describe
