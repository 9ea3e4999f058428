// What an open file allows.
#pragma once

#include <optional>

#include "base/stats.h"
#include "connector/host/native.h"

namespace h5jet::describe {

struct Access {
  std::optional<Reason> refuses_reads;
  std::optional<Reason> refuses_writes;
};

Access describe_access(const host::NativeFile& file);

// The descriptor from which any thread may read the file's chunks, or -1.
int shared_descriptor(const host::NativeFile& file);

// The w0 that a file's or a dataset's access list sets, if it sets one.
std::optional<float> own_w0(const host::Api& h5, hid_t access_list);

}  // namespace h5jet::describe
