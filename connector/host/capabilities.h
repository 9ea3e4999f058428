// What h5jet may do on one HDF5 library. Every test of a version is in capabilities.cc.
#pragma once

#include <cstdint>
#include <tuple>

#include "connector/host/api.h"

namespace h5jet::host {

using Version = std::tuple<unsigned, unsigned, unsigned>;

inline constexpr Version kOldestServed{1, 14, 0};

// From H5get_libversion. A library that does not answer counts as later than any other.
Version library_version(const Api& h5) noexcept;

// Whether h5jet's tests cover this version, so that it may use HDF5's private functions and structures.
bool is_tested(const Version& version) noexcept;

// A library that is untested, or lacks a function of `Feature::kCore`, is checked at its first file open.
enum class SelfCheck : std::uint8_t { kNotNeeded, kDue, kPassed, kFailed };

struct Capabilities {
  // What may be served.
  SelfCheck self_check = SelfCheck::kDue;
  [[nodiscard]] bool reads() const { return self_check == SelfCheck::kNotNeeded || self_check == SelfCheck::kPassed; }
  bool writable_files = false;  // reads of files that are open for writing
  bool writes = false;
  bool reclaim = false;

  // How the library behaves.
  bool absolute_chunk_addresses = false;  // H5Dchunk_iter counts from the start of the file, not of the superblock
  bool wide_direct_write_size = false;    // H5VL_native_dataset_chunk_write_t::size is a size_t, not a uint32_t
  bool thread_safe = false;               // `ApiLock` can take its global lock
  bool indexes_mappings = false;          // a small read of a virtual dataset does not visit every mapping
  bool wraps_in_attribute_close = false;  // H5Aclose sets up a wrap context, as every other call on an object does
  bool known_error_texts = false;         // so `Probes` starts with them

  // What may be used of its private parts.
  bool private_structures = false;    // `Api::inner`, H5D_shared_t, and the registered class of the native connector
  bool vol_id_is_connector = false;   // an H5I_VOL identifier stands for an H5VL_connector_t, not for the class itself
  bool dcpl_lacks_layout = false;     // H5D_shared_t::dcpl_id needs `Api::flush_layout_to_dcpl` first
  bool can_hold_vol_objects = false;  // `Api::hold_vol_object`
  bool opens_source_files = false;    // `Api::search_for_file`
};

Capabilities decide_capabilities(const Api& h5, const Version& version) noexcept;

}  // namespace h5jet::host
