// What a file should hold, written beside it for another process to check.
#pragma once

#include "test/support/writer/model.h"

namespace writer {

// One line for the dataset at `path`.
std::string expectation(const std::string& path, const Model& model);

void save(const std::string& name, const void* data, std::size_t size);
Bytes load(const std::string& name);

// Checks each NAME.h5 in the working folder against NAME.h5.expected, and returns the number of datasets.
std::size_t check_snapshots();

}  // namespace writer
