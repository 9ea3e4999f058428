#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>

#include "base/json.h"
#include "base/text.h"
#include "tools/commands.h"
#include "tools/format.h"
#include "tools/installation.h"
#include "tools/launch.h"
#include "tools/output.h"
#include "tools/paths.h"
#include "tools/probe.h"
#include "tools/progress.h"
#include "tools/search.h"

namespace h5jet::tools {
namespace {

constexpr const char* kUseLauncher = "start the program with `h5jet run --`, or use `eval \"$(h5jet env)\"`";

struct Diagnosis {
  std::string plugin = plugin_folder() / kPluginName;
  bool enabled = variable("HDF5_VOL_CONNECTOR").starts_with("h5jet");
  Settings settings;
  std::vector<Probe> libraries;
  std::vector<Problem> problems;
};

void check_plugin(Diagnosis& diagnosis) {
  const std::string fault =
      in_child([&] { return std::string(dlopen(diagnosis.plugin.c_str(), RTLD_NOW) == nullptr ? dlerror() : ""); });
  if (!fault.empty()) diagnosis.problems.push_back({"the plugin cannot be loaded: " + fault, "install h5jet again"});

  diagnosis.settings = plugin_settings("");
  for (const std::string& problem : diagnosis.settings.problems) {
    diagnosis.problems.push_back({problem, "correct or remove that setting; `h5jet run --help` lists them"});
  }
}

void check_variables(Diagnosis& diagnosis) {
  std::vector<Problem>& problems = diagnosis.problems;
  if (const std::string other = other_connector(); !other.empty()) {
    problems.push_back({"HDF5_VOL_CONNECTOR names " + other + ", and HDF5 takes only one", "unset HDF5_VOL_CONNECTOR"});
  }
  if (plugins_are_disabled()) problems.push_back({"HDF5_PLUGIN_PRELOAD=:: forbids all plugins", "unset it"});

  const Paths search = folders_in(variable("HDF5_PLUGIN_PATH"));
  for (const std::string& folder : search) {
    if (is_folder(folder)) continue;
    problems.push_back({"HDF5_PLUGIN_PATH has " + folder + ", which is no folder, and HDF5 may stop searching there",
                        "remove it from HDF5_PLUGIN_PATH"});
  }
  if (!diagnosis.enabled) return;
  const auto has_plugin = [](const fs::path& folder) { return path_exists(folder / kPluginName); };
  if (std::ranges::none_of(search, has_plugin)) {
    problems.push_back({"HDF5_VOL_CONNECTOR names h5jet, but HDF5_PLUGIN_PATH lacks its folder, so HDF5 will not start",
                        kUseLauncher});
  } else if (const Paths lost = default_filter_folders(""); search.size() == 1 && !lost.empty()) {
    problems.push_back({"HDF5_PLUGIN_PATH hides the filter plugins in " + join(lost, " and "), kUseLauncher});
  }
}

const char* advice_without_library(const std::string& target) {
  switch (kind_of_target(target)) {
    case TargetKind::kFolder:
      return "name the folder of an environment or a package that has HDF5, or the program that uses it";
    case TargetKind::kPython:
      return "install a package that uses HDF5, such as h5py or netCDF4";
    case TargetKind::kR:
      return "install a package that uses a shared HDF5, such as ncdf4 or hdf5r";
    default:
      return "if it loads HDF5 through a module, name that module's library; if HDF5 is linked into it, link it with "
             "-rdynamic so that h5jet finds HDF5 there";
  }
}

void check_libraries(const Paths& targets, Diagnosis& diagnosis) {
  Paths paths = targets.empty() ? hdf5_libraries() : Paths();
  for (const std::string& target : targets) {
    const Paths found = hdf5_libraries_of(target);
    paths.insert(paths.end(), found.begin(), found.end());
    if (!found.empty()) continue;
    diagnosis.problems.push_back({target + " has no shared HDF5 library", advice_without_library(target)});
  }
  Progress progress;
  for (const std::string& path : paths) {
    progress.show("trying libraries", diagnosis.libraries.size() + 1, paths.size());
    diagnosis.libraries.push_back(probe(path));
  }
  if (targets.empty() && std::ranges::none_of(diagnosis.libraries, &Probe::served)) {
    diagnosis.problems.push_back({"no HDF5 library that can load h5jet was found",
                                  "install h5py or conda-forge's hdf5, or name your program: h5jet doctor PROGRAM"});
  }
}

void print_diagnosis_json(const Diagnosis& diagnosis, bool healthy) {
  std::vector<Json> libraries(diagnosis.libraries.size());
  std::ranges::transform(diagnosis.libraries, libraries.begin(), [](const Probe& library) {
    return Json::object({{"path", library.path},
                         {"version", Json::unless_empty(library.version)},
                         {"served", library.served()},
                         {"writes_served", library.writes_served},
                         {"limit", Json::unless_empty(library.limit)},
                         {"problem", Json::unless_empty(library.problem.cause)},
                         {"fix", Json::unless_empty(library.problem.fix)}});
  });
  std::vector<Json> problems(diagnosis.problems.size());
  std::ranges::transform(diagnosis.problems, problems.begin(), [](const Problem& problem) {
    return Json::object({{"problem", problem.cause}, {"fix", problem.fix}});
  });
  print(Json::object({{"ok", healthy},
                      {"version", H5JET_VERSION},
                      {"plugin", diagnosis.plugin},
                      {"enabled", diagnosis.enabled},
                      {"budget_bytes", diagnosis.settings.budget},
                      {"threads", diagnosis.settings.threads},
                      {"libraries", libraries},
                      {"problems", problems}})
            .text());
}

void print_diagnosis(const Diagnosis& diagnosis) {
  print("h5jet " H5JET_VERSION " at " + diagnosis.plugin);
  print("budget " + size_text(diagnosis.settings.budget) + ", threads " + std::to_string(diagnosis.settings.threads));
  print(diagnosis.enabled ? "on in this shell\n" : std::string("off in this shell: ") + kUseLauncher + '\n');
  for (const Probe& library : diagnosis.libraries) {
    print((library.served() ? "yes  HDF5 " : "no   HDF5 ") + library.version + "  " + library.path);
    if (!library.limit.empty()) print("     " + library.limit);
    if (!library.served()) print("     " + library.problem.cause + "\n     fix: " + library.problem.fix);
  }
  for (const Problem& problem : diagnosis.problems) print("\nproblem: " + problem.cause + "\nfix: " + problem.fix);
}

}  // namespace

int diagnose(const Arguments& arguments) {
  Diagnosis diagnosis;
  check_plugin(diagnosis);
  check_variables(diagnosis);
  check_libraries(arguments.targets, diagnosis);
  // An old library that merely is on the machine is no fault, but one that the user asked about is.
  const bool healthy = diagnosis.problems.empty() &&
                       (arguments.targets.empty() || std::ranges::all_of(diagnosis.libraries, &Probe::served));
  if (arguments.json) {
    print_diagnosis_json(diagnosis, healthy);
  } else {
    print_diagnosis(diagnosis);
  }
  return healthy ? 0 : 1;
}

}  // namespace h5jet::tools
