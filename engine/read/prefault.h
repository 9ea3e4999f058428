#pragma once

#include "base/bytes.h"
#include "engine/exec/workers.h"

namespace h5jet::engine {

// Maps the pages of a buffer that is about to be overwritten, if it is large and they are not mapped yet. That costs
// half as much as a fault for each page, and spares two threads from clearing one huge page at the same time.
void prefault(Workers& workers, Bytes buffer) noexcept;

}  // namespace h5jet::engine
