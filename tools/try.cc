#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "base/json.h"
#include "base/messages.h"
#include "base/text.h"
#include "tools/commands.h"
#include "tools/contents.h"
#include "tools/file_check.h"
#include "tools/file_reports.h"
#include "tools/format.h"
#include "tools/launch.h"
#include "tools/output.h"
#include "tools/page_cache.h"
#include "tools/paths.h"
#include "tools/progress.h"
#include "tools/workloads.h"

namespace h5jet::tools {
namespace {

constexpr double kSecondsEach = 0.5;
constexpr int kRounds = 2;
constexpr unsigned kLzfFilter = 32000;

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

// Whether the last of `try FILE... [DATASET]` is a dataset. One in the first file wins over a file of the same name.
bool ends_with_dataset(const Library& h5, const std::vector<std::string>& words) {
  if (words.size() < 2) return false;
  if (words.size() == 2 && (!path_exists(words[1]) || is_folder(words[1]))) return true;
  try {
    check_file(words.front());
    return static_cast<bool>(
        host::Id(h5, h5.H5Dopen2(h5.open(words.front()).get(), words.back().c_str(), H5P_DEFAULT)));
  } catch (const std::runtime_error&) {
    return false;  // the report on that file gives the cause
  }
}

// With an empty `name`, the dataset on which h5jet has the most to do.
Survey choose_dataset(const Library& h5, const std::string& path, const std::string& name, std::size_t budget) {
  check_file(path);
  const host::Id file = h5.open(path);
  if (!name.empty()) return survey(h5, file.get(), name, budget);
  const Contents contents = list_contents(h5, file.get());
  if (contents.datasets.empty() && !contents.broken_links.empty()) {
    const BrokenLink& link = contents.broken_links.front();
    throw std::runtime_error(path + " has no datasets, and its link to " + printable(link.target) + " leads nowhere");
  }
  const std::vector<Survey> datasets = survey_all(h5, file.get(), contents.datasets, budget);
  if (datasets.empty()) throw std::runtime_error(path + " has no datasets");
  return *std::ranges::max_element(datasets, {}, [](const Survey& dataset) {
    const bool readable = has_elements(dataset) && is_comparable(dataset) && why_unreadable(dataset).empty();
    return std::tuple(readable, is_served(dataset), dataset.missing_sources == 0,
                      dataset.kind != Survey::Kind::kUnfiltered, data_bytes(dataset));
  });
}

const char* advice_on(const Filter& missing) {
  if (missing.id != kLzfFilter) return "install hdf5plugin, or add the filter's folder to HDF5_PLUGIN_PATH";
  return "h5py has LZF built in, so time your reads in Python, inside and outside `with h5jet.disabled():`, or build "
         "the plugin in the folder lzf of h5py's source and add it to HDF5_PLUGIN_PATH";
}

void check_dataset(const Survey& dataset) {
  const std::string name = "cannot time " + printable(dataset.path) + ": ";
  if (!dataset.open_error.empty()) throw std::runtime_error(name + dataset.open_error);
  if (!has_elements(dataset)) throw std::runtime_error(name + "it is empty or a scalar");
  if (!is_comparable(dataset)) throw std::runtime_error(name + "it has references or variable-length members");
  if (!dataset.missing_filters.empty())
    throw std::runtime_error(name + why_unreadable(dataset) + "; " + advice_on(dataset.missing_filters.front()));
}

// HDF5 is closed here. Each run starts it afresh in a process of its own, and so with empty caches.
std::vector<Result> compare(const std::string& library, const std::string& file, const Survey& dataset,
                            const Arguments& arguments) {
  const std::string options = arguments.options + (arguments.options.empty() ? "" : ",") + "reclaim=off";
  const Variables with_h5jet = launch_variables("", options);
  const auto measure = [&](const Workload& workload, const Variables& variables, double most_seconds) {
    const std::string answer = in_child([&] {
      set_variables(variables);
      const Timing timing = time_workload(Library(library), file, dataset, workload, most_seconds, arguments.cold);
      return std::string(reinterpret_cast<const char*>(&timing), sizeof timing);
    });
    Timing timing;
    std::memcpy(static_cast<void*>(&timing), answer.data(), sizeof timing);
    return timing;
  };

  if (arguments.cold) evict(file);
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
        shape_text(dataset.chunk) + ", filters " + filters_text(dataset.filters) + ", on HDF5 " +
        version_text(h5.version));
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
  if (plugins_are_disabled()) throw std::runtime_error("HDF5_PLUGIN_PRELOAD=:: forbids all plugins: unset it");
  const Library h5 = Library::stock(choose_library(arguments.hdf5));
  const std::size_t budget = plugin_settings(arguments.options).budget;
  std::vector<std::string> files = arguments.files;
  std::string name;
  if (ends_with_dataset(h5, files)) {
    name = files.back();
    files.pop_back();
  }

  // All datasets are chosen first, because HDF5 must be closed before the timing starts.
  std::vector<Survey> datasets(files.size());
  std::vector<std::string> errors(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    try {
      datasets[i] = choose_dataset(h5, files[i], name, budget);
      check_dataset(datasets[i]);
    } catch (const std::runtime_error& error) {
      errors[i] = error.what();
    }
  }
  h5.H5close();

  bool equal = true;
  const bool timed_all = report_on_files(files, arguments.json, [&](std::size_t i) {
    if (!errors[i].empty()) throw std::runtime_error(errors[i]);
    const std::vector<Result> results = compare(h5.path, files[i], datasets[i], arguments);
    const bool file_is_equal = std::ranges::all_of(results, &Result::equal);
    equal &= file_is_equal;
    if (!arguments.json) print_results(h5, datasets[i], results);
    std::vector<Json> list(results.size());
    std::ranges::transform(results, list.begin(), json_of_result);
    return Json::object({{"file", files[i]},
                         {"dataset", datasets[i].path},
                         {"hdf5", version_text(h5.version)},
                         {"verdict", verdict(datasets[i])},
                         {"cold", arguments.cold},
                         {"equal", file_is_equal},
                         {"workloads", list}});
  });
  if (!equal) warn("the values differ. Unless the file changed meanwhile, this is a fault in h5jet: please report it");
  return equal && timed_all ? 0 : 1;
}

}  // namespace h5jet::tools
