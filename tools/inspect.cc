#include "base/json.h"
#include "tools/commands.h"
#include "tools/file_check.h"
#include "tools/format.h"
#include "tools/launch.h"
#include "tools/output.h"
#include "tools/survey.h"

namespace h5jet::tools {
namespace {

Json json_of(const std::optional<Reason>& reason) { return reason ? Json(name_of(*reason)) : Json(); }

Json json_of(const Survey& dataset) {
  std::vector<Json> filters;
  filters.reserve(dataset.filters.size());
  for (const Filter& filter : dataset.filters) {
    filters.push_back(Json::object({{"id", filter.id}, {"name", filter.name}, {"parameters", filter.parameters}}));
  }
  return Json::object({{"path", dataset.path},
                       {"type", dataset.type},
                       {"shape", dataset.shape},
                       {"chunks", dataset.chunk.empty() ? Json() : Json(dataset.chunk)},
                       {"filters", filters},
                       {"filters_available", dataset.host_has_filters},
                       {"stored_bytes", dataset.stored_bytes},
                       {"served", !dataset.refuses_reads},
                       {"reason", json_of(dataset.refuses_reads)},
                       {"writes_served", !dataset.refuses_writes},
                       {"writes_reason", json_of(dataset.refuses_writes)},
                       {"verdict", verdict(dataset)}});
}

void print_surveys(const std::vector<Survey>& datasets) {
  std::vector<Row> rows{{"DATASET", "TYPE", "SHAPE", "CHUNKS", "FILTERS", "STORED", "SERVED"}};
  std::size_t served = 0;
  std::uint64_t served_bytes = 0;
  std::uint64_t all_bytes = 0;
  for (const Survey& dataset : datasets) {
    rows.push_back({printable(dataset.path), dataset.type, shape_text(dataset.shape), shape_text(dataset.chunk),
                    filters_text(dataset), size_text(dataset.stored_bytes), verdict(dataset)});
    all_bytes += dataset.stored_bytes;
    if (dataset.refuses_reads) continue;
    ++served;
    served_bytes += dataset.stored_bytes;
  }
  print_table(rows, "lllllrl");
  print("\nh5jet serves " + std::to_string(served) + " of " + std::to_string(datasets.size()) + " datasets, " +
        size_text(served_bytes) + " of " + size_text(all_bytes) + " stored.");
}

}  // namespace

int inspect_file(const Arguments& arguments) {
  check_file(arguments.file);
  const Library h5 = Library::stock(choose_library(arguments.hdf5));
  const std::vector<Survey> datasets = survey_all(h5, h5.open(arguments.file).get(), plugin_settings("").budget);
  if (!arguments.json) {
    print_surveys(datasets);
    return 0;
  }
  std::vector<Json> list;
  list.reserve(datasets.size());
  for (const Survey& dataset : datasets) list.push_back(json_of(dataset));
  print(Json::object({{"file", arguments.file}, {"hdf5", version_text(h5.version)}, {"datasets", list}}).text());
  return 0;
}

}  // namespace h5jet::tools
