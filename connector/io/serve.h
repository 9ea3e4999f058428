// Decides whether h5jet serves a read or write, and does it.
#pragma once

#include <optional>
#include <span>

#include "connector/io/served.h"
#include "connector/io/stand_in.h"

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
};

// Empty if the whole call was served. Otherwise it is ready for the native connector, whatever part of it was done.
// Throws if the call must fail, because an earlier write to the file cannot be stored.
// A read that gets a `stand_in` must be from that.
std::optional<Reason> serve(Engine& engine, const Call& call, std::optional<StandIn>& stand_in);

}  // namespace h5jet::io
