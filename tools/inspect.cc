#include "base/json.h"
#include "tools/commands.h"
#include "tools/contents.h"
#include "tools/file_check.h"
#include "tools/file_reports.h"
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
                       {"filters_available", dataset.missing_filters.empty()},
                       {"readable", why_unreadable(dataset).empty()},
                       {"error", Json::unless_empty(why_unreadable(dataset))},
                       {"missing_sources", dataset.missing_sources},
                       {"stored_bytes", dataset.stored_bytes},
                       {"served", is_served(dataset)},
                       {"reason", json_of(dataset.refuses_reads)},
                       {"writes_served", is_served(dataset) && !dataset.refuses_writes},
                       {"writes_reason", json_of(dataset.refuses_writes)},
                       {"verdict", verdict(dataset)}});
}

Json json_of(const BrokenLink& link) {
  return Json::object({{"path", link.path}, {"target", link.target}, {"error", link.cause}});
}

template <typename Item>
Json json_of_each(const std::vector<Item>& items) {
  std::vector<Json> list;
  list.reserve(items.size());
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

void print_surveys(const std::vector<Survey>& datasets, const std::vector<BrokenLink>& broken_links) {
  std::vector<Row> rows{{"DATASET", "TYPE", "SHAPE", "CHUNKS", "FILTERS", "STORED", "SERVED"}};
  std::size_t served = 0;
  std::uint64_t served_bytes = 0;
  std::uint64_t all_bytes = 0;
  for (const Survey& dataset : datasets) {
    rows.push_back({printable(dataset.path), dataset.type, shape_text(dataset.shape), shape_text(dataset.chunk),
                    filters_text(dataset.filters), size_text(dataset.stored_bytes), verdict(dataset)});
    all_bytes += dataset.stored_bytes;
    if (!is_served(dataset)) continue;
    ++served;
    served_bytes += dataset.stored_bytes;
  }
  for (const BrokenLink& link : broken_links) {
    rows.push_back({printable(link.path), "link", "-", "-", "-", "-",
                    printable("no, unreadable: the link to " + link.target + " leads nowhere: " + link.cause)});
  }
  print_table(rows, "lllllrl");
  print("\nh5jet serves " + std::to_string(served) + " of " + std::to_string(datasets.size()) + " datasets, " +
        size_text(served_bytes) + " of " + size_text(all_bytes) + " stored.");
}

}  // namespace

int inspect_file(const Arguments& arguments) {
  const Library h5 = Library::stock(choose_library(arguments.hdf5));
  const std::size_t budget = plugin_settings("").budget;
  const auto inspect = [&](std::size_t index) {
    const std::string& path = arguments.files[index];
    check_file(path);
    const host::Id file = h5.open(path);
    const Contents contents = list_contents(h5, file.get());
    const std::vector<Survey> datasets = survey_all(h5, file.get(), contents.datasets, budget);
    if (!arguments.json) {
      print_surveys(datasets, contents.broken_links);
      return Json();
    }
    return Json::object({{"file", path},
                         {"hdf5", version_text(h5.version)},
                         {"datasets", json_of_each(datasets)},
                         {"broken_links", json_of_each(contents.broken_links)}});
  };
  return report_on_files(arguments.files, arguments.json, inspect) ? 0 : 1;
}

}  // namespace h5jet::tools
