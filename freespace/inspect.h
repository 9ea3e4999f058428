// Reads the ledger of a closed file, without HDF5 and without changing the file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "freespace/ledger.h"
#include "freespace/manager.h"

namespace h5jet::freespace {

struct SectionReport {
  Range range;
  std::string note;  // the class's own description; empty if it gives none or is not loaded
};

struct ClassReport {
  std::string name;
  std::uint32_t type = 0;
  std::uint64_t bytes = 0;
  std::vector<SectionReport> sections;
};

struct SpaceReport {
  std::uint64_t file_bytes = 0;
  std::uint64_t disk_bytes = 0;  // in the file system's blocks
  LedgerState state = LedgerState::absent;
  Range ledger;  // empty, as `classes` is, unless the state is `valid`
  std::vector<ClassReport> classes;
};

// `classes`, such as configured_classes().classes, only supply the notes. The sections are not checked against the
// file's objects. Throws std::runtime_error, with the path and the cause, if the file is unreadable or not HDF5.
SpaceReport inspect(const std::string& path, ClassList classes = {});

}  // namespace h5jet::freespace
