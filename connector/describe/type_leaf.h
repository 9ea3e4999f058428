// Conversions of the types, other than numbers, that need no walk through their parts.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "connector/host/api.h"
#include "record/conversion.h"

namespace h5jet::describe {

inline constexpr int kComplexClass = 11;  // H5T_COMPLEX, new in HDF5 2.0

// The index of each member of a compound or an enumeration, until HDF5 next converts the type. Empty on failure.
std::unordered_map<std::string, unsigned> members_by_name(const host::Api& h5, hid_t type);

// For each of these, HDF5 has found a path from `source` to `target`.
std::optional<record::Conversion> plan_text(const host::Api& h5, hid_t source, hid_t target);
std::optional<record::Conversion> plan_enumerations(const host::Api& h5, hid_t source, hid_t target);

// Between a complex number and a compound of its two parts, which is how h5py holds one.
std::optional<record::Conversion> plan_complex_copy(const host::Api& h5, hid_t source, hid_t target);

// h5py reads and writes every enumeration as its base integer, a bitfield as an integer or a bool, and a complex number
// as a compound, through functions of its own that leave the bytes as they are.
std::optional<record::Conversion> plan_h5py_copy(const host::Api& h5, hid_t source, hid_t target);

}  // namespace h5jet::describe
