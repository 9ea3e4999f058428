#pragma once

#include <algorithm>
#include <optional>

#include "base/stats.h"
#include "connector/host/library.h"
#include "record/conversion.h"

namespace h5jet::describe {

// Why a call with this dxpl must go to the native connector, if it must. `converted_size` is that of the larger of
// the two elements that HDF5 would convert between, or 0 if it would only copy.
std::optional<Reason> refuse_transfer(const host::Library& library, hid_t list, std::size_t converted_size);

inline std::optional<Reason> refuse_transfer(const host::Library& library, hid_t list,
                                             const record::Conversion& conversion) {
  return refuse_transfer(library, list,
                         conversion.is_identity() ? 0 : std::max(conversion.source_size(), conversion.target_size()));
}

}  // namespace h5jet::describe
