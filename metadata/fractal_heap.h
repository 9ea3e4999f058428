// The blocks of a fractal heap without filters.
#pragma once

#include "metadata/block.h"

namespace h5jet::metadata {

// `parse_objects` takes what follows the prefix of each direct block.
void add_fractal_heap(Children& out, std::uint64_t address, Parser parse_objects);

}  // namespace h5jet::metadata
