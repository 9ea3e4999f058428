// Conversions of arrays and records, made from those of their parts.
#pragma once

#include <cstddef>
#include <vector>

#include "record/conversion.h"

namespace h5jet::record {

// Converts arrays of `length` packed elements; `length` is not zero.
Conversion convert_arrays(const Conversion& element, std::size_t length);

struct Member {
  std::size_t source_offset = 0;
  std::size_t target_offset = 0;
  Conversion conversion;
};

// Members lie inside both records and do not overlap. Target bytes outside them are left alone.
Conversion convert_records(std::size_t source_size, std::size_t target_size, std::vector<Member> members);

}  // namespace h5jet::record
