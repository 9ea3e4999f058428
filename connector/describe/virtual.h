#pragma once

#include <string>

#include "connector/host/native.h"

namespace h5jet::describe {

// Whether a virtual dataset may have a source in another file of this name, in whatever folder.
bool may_draw_on(const host::NativeDataset& dataset, const std::string& file_name);

}  // namespace h5jet::describe
