#pragma once

#include <optional>

#include "base/stats.h"
#include "connector/host/library.h"
#include "record/conversion.h"

namespace h5jet::describe {

// Why a call with this dxpl must go to the native connector, if it must.
std::optional<Reason> refuse_transfer(const host::Library& library, hid_t list, const record::Conversion& conversion);

}  // namespace h5jet::describe
