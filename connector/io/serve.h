// Decides whether h5jet serves a read or write, and does it.
#pragma once

#include <optional>
#include <span>

#include "connector/io/served.h"

namespace h5jet::io {

// The arguments of H5Dread_multi or H5Dwrite_multi.
struct Call {
  Direction direction;
  std::span<void*> datasets;
  const hid_t* memory_types;
  const hid_t* memory_spaces;
  const hid_t* file_spaces;
  hid_t transfer_list;
  const void* const* buffers;
  bool through_native_connector;
};

// Empty if the whole call was served. Otherwise it is ready for the native connector, whatever part of it was done.
// Throws Error if the call must fail, because a write to the file cannot be stored; and std::bad_alloc if memory is
// short.
std::optional<Reason> serve(Engine& engine, const Call& call);

}  // namespace h5jet::io
