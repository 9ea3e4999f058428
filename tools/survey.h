// What a dataset is, and what the connector would do with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/stats.h"
#include "connector/describe/vlen.h"
#include "tools/library.h"

namespace h5jet::tools {

using Shape = std::vector<hsize_t>;

struct Filter {
  unsigned id = 0;
  std::string name;
  std::vector<unsigned> parameters;
};

struct Survey {
  enum class Kind : std::uint8_t { kFiltered, kUnfiltered, kVirtual };

  std::string path;
  std::string type;
  Shape shape;
  Shape chunk;  // empty unless chunked
  std::vector<Filter> filters;
  std::size_t element_size = 0;
  std::uint64_t stored_bytes = 0;
  Kind kind = Kind::kFiltered;
  bool fixed_size = true;
  std::optional<describe::VlenKind> vlen_kind;  // if the values are strings or sequences of a fixed-size type
  bool has_decoder = false;                     // or else HDF5's filter decodes, and h5jet only caches
  std::vector<Filter> missing_filters;          // its own or its sources'; programs may have more, as h5py has LZF
  std::string open_error;       // if HDF5 cannot open it or one of its sources; the other members may then be unknown
  std::string deciding_source;  // of a virtual dataset: the one that is not served, as "FILE:PATH"
  std::size_t missing_sources = 0;  // HDF5 gives fill values in their place
  std::optional<Reason> refuses_reads;
  std::optional<Reason> refuses_writes;
};

Survey survey(const Library& h5, hid_t file, const std::string& path, std::size_t budget);
std::vector<Survey> survey_all(const Library& h5, hid_t file, const std::vector<std::string>& paths,
                               std::size_t budget);

// Why the command's HDF5 cannot read it; empty if nothing is known against it.
std::string why_unreadable(const Survey& dataset);

bool is_served(const Survey& dataset);

// Whether h5jet serves it, and why not, in a few words.
std::string verdict(const Survey& dataset);

std::string shape_text(const Shape& shape);
std::string filters_text(const std::vector<Filter>& filters);

}  // namespace h5jet::tools
