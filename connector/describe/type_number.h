// Conversions between HDF5's integer, float and bitfield types.
#pragma once

#include <optional>

#include "connector/host/api.h"
#include "record/conversion.h"

namespace h5jet::describe {

// Each type is an integer or a float, or both are bitfields. The floating-point mode is the default.
std::optional<record::Conversion> plan_numbers(const host::Api& h5, hid_t source, hid_t target);

}  // namespace h5jet::describe
