// What an open file allows.
#pragma once

#include <optional>

#include "base/stats.h"
#include "connector/host/native.h"

namespace h5jet::describe {

// As in H5Fpublic.h, whose macros call into the library.
inline constexpr unsigned kWritable = 0x01;
inline constexpr unsigned kSwmr = 0x20 | 0x40;

struct Access {
  std::optional<Reason> refuses_reads;
  std::optional<Reason> refuses_writes;
};

Access describe_access(const host::NativeFile& file);

// Whether a list already had the sec2 driver. Setting it is the one way to name it that needs no data symbol.
bool switch_to_sec2(const host::Api& h5, hid_t access_list);

// The descriptor from which any thread may read the file's chunks, or -1.
int shared_descriptor(const host::NativeFile& file);

// The w0 that a file's or a dataset's access list sets, if it sets one.
std::optional<float> own_w0(const host::Api& h5, hid_t access_list);

}  // namespace h5jet::describe
