#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "base/json.h"
#include "base/messages.h"
#include "base/text.h"
#include "tools/commands.h"
#include "tools/file_check.h"
#include "tools/format.h"
#include "tools/launch.h"
#include "tools/output.h"
#include "tools/page_cache.h"
#include "tools/progress.h"
#include "tools/workloads.h"

namespace h5jet::tools {
namespace {

constexpr double kSecondsEach = 0.5;
constexpr int kRounds = 2;

struct Result {
  std::string name;
  Timing stock;
  Timing jet;
  bool equal = true;

  [[nodiscard]] double speedup() const { return stock.seconds / jet.seconds; }
};

bool has_elements(const Survey& dataset) { return !dataset.shape.empty() && std::ranges::count(dataset.shape, 0) == 0; }

bool is_comparable(const Survey& dataset) { return dataset.fixed_size || dataset.vlen_kind; }

// A virtual dataset stores nothing itself.
std::uint64_t data_bytes(const Survey& dataset) {
  if (dataset.kind != Survey::Kind::kVirtual) return dataset.stored_bytes;
  return std::accumulate(dataset.shape.begin(), dataset.shape.end(), std::uint64_t{dataset.element_size},
                         std::multiplies<>());
}

Survey choose_dataset(const Library& h5, const Arguments& arguments) {
  const host::Id file = h5.open(arguments.file);
  const std::size_t budget = plugin_settings(arguments.options).budget;
  if (!arguments.dataset.empty()) return survey(h5, file.get(), arguments.dataset, budget);
  const std::vector<Survey> datasets = survey_all(h5, file.get(), budget);
  if (datasets.empty()) throw std::runtime_error(arguments.file + " has no datasets");
  return *std::ranges::max_element(datasets, {}, [](const Survey& dataset) {
    const bool readable = has_elements(dataset) && is_comparable(dataset) && dataset.host_has_filters;
    return std::tuple(readable, !dataset.refuses_reads, dataset.kind != Survey::Kind::kUnfiltered, data_bytes(dataset));
  });
}

void check_dataset(const Survey& dataset) {
  const std::string name = "cannot time " + printable(dataset.path) + ": ";
  if (!has_elements(dataset)) throw std::runtime_error(name + "it is empty or a scalar");
  if (!is_comparable(dataset)) throw std::runtime_error(name + "it has references or variable-length members");
  if (!dataset.host_has_filters) {
    throw std::runtime_error(name + "this HDF5 lacks one of its filters (" + filters_text(dataset) +
                             "); install hdf5plugin, or add the filter's folder to HDF5_PLUGIN_PATH");
  }
}

// HDF5 is closed here. Each run starts it afresh in a process of its own, and so with empty caches.
std::vector<Result> compare(const std::string& library, const Survey& dataset, const Arguments& arguments) {
  const std::string options = arguments.options + (arguments.options.empty() ? "" : ",") + "reclaim=off";
  const Variables with_h5jet = launch_variables("", options);
  const auto measure = [&](const Workload& workload, const Variables& variables, double most_seconds) {
    const std::string answer = in_child([&] {
      set_variables(variables);
      const Timing timing =
          time_workload(Library(library), arguments.file, dataset, workload, most_seconds, arguments.cold);
      return std::string(reinterpret_cast<const char*>(&timing), sizeof timing);
    });
    Timing timing;
    std::memcpy(static_cast<void*>(&timing), answer.data(), sizeof timing);
    return timing;
  };

  if (arguments.cold) evict(arguments.file);
  std::vector<Workload> workloads = workloads_for(dataset);
  std::vector<Result> results;
  Progress progress;
  for (Workload& workload : workloads) {
    progress.show("timing " + workload.name, results.size() + 1, workloads.size());
    // The first run sets the number of reads, and brings their bytes into the system's cache or finds the files to
    // evict.
    Result result{.name = workload.name, .stock = measure(workload, {}, kSecondsEach)};
    workload.starts.resize(result.stock.reads);
    constexpr double kNoLimit = std::numeric_limits<double>::infinity();
    if (arguments.cold) result.stock = measure(workload, {}, kNoLimit);
    for (int round = 0; round < kRounds; ++round) {
      if (round > 0) result.stock.seconds = std::min(result.stock.seconds, measure(workload, {}, kNoLimit).seconds);
      const Timing jet = measure(workload, with_h5jet, kNoLimit);
      result.equal &= jet.digest == result.stock.digest;
      if (round == 0 || jet.seconds < result.jet.seconds) result.jet = jet;
    }
    results.push_back(result);
  }
  return results;
}

Json json_of_result(const Result& result) {
  return Json::object({{"name", result.name},
                       {"reads", result.stock.reads},
                       {"reads_served", result.jet.reads_served},
                       {"bytes", result.stock.bytes},
                       {"stock_seconds", result.stock.seconds},
                       {"h5jet_seconds", result.jet.seconds},
                       {"speedup", result.speedup()},
                       {"equal", result.equal}});
}

void print_results(const Library& h5, const Survey& dataset, const std::vector<Result>& results) {
  print(printable(dataset.path) + ": " + dataset.type + ' ' + shape_text(dataset.shape) + ", chunks " +
        shape_text(dataset.chunk) + ", filters " + filters_text(dataset) + ", on HDF5 " + version_text(h5.version));
  print("Served: " + verdict(dataset) + '\n');
  std::vector<Row> rows{{"WORKLOAD", "READS", "SERVED", "DATA", "STOCK", "H5JET", "SPEED-UP", "VALUES"}};
  for (const Result& result : results) {
    rows.push_back({result.name, std::to_string(result.stock.reads), std::to_string(result.jet.reads_served),
                    size_text(result.stock.bytes), decimal(1e3 * result.stock.seconds, 1) + " ms",
                    decimal(1e3 * result.jet.seconds, 1) + " ms", decimal(result.speedup(), 1) + "x",
                    result.equal ? "equal" : "DIFFERENT"});
  }
  print_table(rows, "lrrrrrrl");
}

}  // namespace

int try_file(const Arguments& arguments) {
  check_file(arguments.file);
  if (plugins_are_disabled()) throw std::runtime_error("HDF5_PLUGIN_PRELOAD=:: forbids all plugins: unset it");
  const Library h5 = Library::stock(choose_library(arguments.hdf5));
  const Survey dataset = choose_dataset(h5, arguments);
  check_dataset(dataset);
  h5.H5close();

  const std::vector<Result> results = compare(h5.path, dataset, arguments);
  const bool equal = std::ranges::all_of(results, &Result::equal);
  if (arguments.json) {
    std::vector<Json> list(results.size());
    std::ranges::transform(results, list.begin(), json_of_result);
    print(Json::object({{"file", arguments.file},
                        {"dataset", dataset.path},
                        {"hdf5", version_text(h5.version)},
                        {"verdict", verdict(dataset)},
                        {"cold", arguments.cold},
                        {"equal", equal},
                        {"workloads", list}})
              .text());
  } else {
    print_results(h5, dataset, results);
  }
  if (!equal) warn("the values differ. Unless the file changed meanwhile, this is a fault in h5jet: please report it");
  return equal ? 0 : 1;
}

}  // namespace h5jet::tools
