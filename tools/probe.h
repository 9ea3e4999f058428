// Finds out by trial whether an HDF5 library can use h5jet.
#pragma once

#include <string>

namespace h5jet::tools {

struct Problem {
  std::string cause;
  std::string fix;
};

struct Probe {
  std::string path;
  std::string version;  // empty if unknown
  Problem problem;      // empty if h5jet serves it
  std::string limit;    // why h5jet serves only a part of what it usually does, if so
  bool writes_served = false;

  [[nodiscard]] bool served() const { return problem.cause.empty(); }
};

// Loads the library in child processes only.
Probe probe(const std::string& path);

}  // namespace h5jet::tools
