// Starts decoding what the reads so far suggest that the program will read next.
#pragma once

#include "connector/io/request.h"

namespace h5jet::io {

// Due after a served read of a box. `is_new` says that it reached a chunk that the program had not used.
void look_ahead(Engine& engine, const Request& request, const layout::Plan& plan, bool is_new) noexcept;

}  // namespace h5jet::io
