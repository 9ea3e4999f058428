// Typical ways to read a dataset, and one timed run of one.
#pragma once

#include <string>
#include <vector>

#include "codec/pipeline.h"
#include "tools/survey.h"

namespace h5jet::tools {

// Reads of boxes of one shape.
struct Workload {
  std::string name;
  Shape count;
  std::vector<Shape> starts;
};

// For a dataset with at least one element. No workload reads more than a few hundred MiB.
std::vector<Workload> workloads_for(const Survey& dataset);

struct Timing {
  double seconds = 0;  // from file open to file close
  std::uint64_t reads = 0;
  std::uint64_t bytes = 0;
  std::uint64_t reads_served = 0;
  codec::Digest digest;  // of all that was read
};

// Starts no further read after `most_seconds`.
Timing time_workload(const Library& h5, const std::string& file, const Survey& dataset, const Workload& workload,
                     double most_seconds, bool leaves_cold);

}  // namespace h5jet::tools
