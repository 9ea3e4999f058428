#include "tools/probe.h"

#include <array>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "tools/installation.h"
#include "tools/library.h"
#include "tools/process.h"

namespace h5jet::tools {
namespace {

// H5F_ACC_RDONLY and H5F_ACC_TRUNC, whose macros call into the library.
constexpr unsigned kOpenReadOnly = 0;
constexpr unsigned kTruncate = 2;

constexpr const char* kUpgrade =
    "use HDF5 1.14 or later: `pip install --upgrade h5py netCDF4 tables`, `conda install \"hdf5>=1.14\"`, "
    "or rebuild the program against it";

// The first character of a child's answer. The rest names a function that the library lacks, if any.
enum class Service : char { kNothing = 'n', kReads = 'r', kReadsAndWrites = 'w' };

// Writes a filtered dataset in memory, and reads it from a read-only copy of that file.
Service run_trial(const std::string& path) {
  const Library h5(path);
  const std::string failure = "a trial failed";
  const std::array written{1, 2, 3, 4};
  const hsize_t length = written.size();
  const hid_t type = h5.constant("H5T_NATIVE_INT_g");
  const host::Id access = h5.own(h5.H5Pcreate(h5.constant("H5P_CLS_FILE_ACCESS_ID_g")), failure);
  const host::Id creation = h5.own(h5.H5Pcreate(h5.constant("H5P_CLS_DATASET_CREATE_ID_g")), failure);
  const host::Id space = h5.own(h5.H5Screate_simple(1, &length, nullptr), failure);
  h5.check(h5.H5Pset_fapl_core(access.get(), 4096, false), failure);
  h5.check(h5.H5Pset_chunk(creation.get(), 1, &length), failure);
  h5.check(h5.H5Pset_fletcher32(creation.get()), failure);
  const host::Id file = h5.own(h5.H5Fcreate("/dev/null/trial", kTruncate, H5P_DEFAULT, access.get()), failure);
  const host::Id dataset =
      h5.own(h5.H5Dcreate2(file.get(), "x", type, space.get(), H5P_DEFAULT, creation.get(), H5P_DEFAULT), failure);
  h5.check(h5.H5Dwrite(dataset.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, written.data()), failure);
  h5.check(h5.H5Fflush(file.get(), H5F_SCOPE_LOCAL), failure);

  const ssize_t size = h5.H5Fget_file_image(file.get(), nullptr, 0);
  h5.check(size, failure);
  std::vector<std::byte> image(size);
  h5.check(h5.H5Fget_file_image(file.get(), image.data(), image.size()), failure);
  h5.check(h5.H5Pset_file_image(access.get(), image.data(), image.size()), failure);
  const host::Id copy = h5.own(h5.H5Fopen("/dev/null/copy", kOpenReadOnly, access.get()), failure);
  const host::Id stored = h5.own(h5.H5Dopen2(copy.get(), "x", H5P_DEFAULT), failure);
  std::array<int, written.size()> read{};
  h5.check(h5.H5Dread(stored.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, read.data()), failure);
  if (read != written) throw std::runtime_error("a trial read gave wrong values");
  if (plugin_counter("reads_served") == 0) return Service::kNothing;
  return plugin_counter("writes_served") > 0 ? Service::kReadsAndWrites : Service::kReads;
}

// For a child process.
std::string try_library(const std::string& path) {
  for (const char* name : {"H5JET_CONFIG", "HDF5_PLUGIN_PRELOAD"}) unsetenv(name);
  set_variables({{"HDF5_PLUGIN_PATH", plugin_folder()},
                 {"HDF5_VOL_CONNECTOR", "h5jet"},
                 {"H5JET_OPTIONS", "budget=16MiB,strict=off"}});
  const host::Api h5 = host::Api::look_up(load_library(path));
  const Service service = h5.has(host::Feature::kCore) ? run_trial(path) : Service::kNothing;
  const char* missing = h5.first_missing();
  return static_cast<char>(service) + std::string(missing != nullptr ? missing : "");
}

Problem problem_with_old(const host::Version& version) {
  if (version < host::Version{1, 12, 0}) {
    return {"HDF5 1.10 and earlier have no VOL connector interface; their programs run as they did, without h5jet",
            kUpgrade};
  }
  if (version < host::Version{1, 13, 0}) {
    return {"HDF5 1.12 has an earlier VOL connector interface; its programs run as they did, without h5jet", kUpgrade};
  }
  return {"HDF5 1.13 has another VOL interface, and will not start with h5jet", kUpgrade};
}

void judge_by_trial(Probe& found, bool tested) {
  std::string answer;
  try {
    answer = in_child([&] { return try_library(found.path); });
  } catch (const std::runtime_error& error) {
    found.problem = {std::string("it does not work with h5jet: ") + error.what(),
                     "upgrade h5jet, and until then leave HDF5_VOL_CONNECTOR unset for this library's programs"};
    return;
  }
  const auto service = static_cast<Service>(answer.at(0));
  const std::string missing = answer.substr(1);
  const std::string newer = "this HDF5 is newer than h5jet was tested with";
  found.writes_served = service == Service::kReadsAndWrites;
  if (service == Service::kNothing) {
    const std::string cause = !missing.empty() ? "this HDF5 lacks " + missing
                              : tested         ? "h5jet did not serve a trial read"
                                               : newer + ", and failed the self-check";
    found.problem = {cause + "; its programs run as they did, without h5jet", "upgrade h5jet"};
  } else if (!tested) {
    found.limit = newer + ", and passed the self-check: only read-only files are served";
  } else if (!missing.empty()) {
    found.limit = "this HDF5 lacks " + missing + ": the calls that need it are left to HDF5";
  }
}

}  // namespace

Probe probe(const std::string& path) {
  try {
    const host::Version version = version_of(path);
    Probe found{.path = path, .version = version_text(version)};
    if (version < host::kOldestServed) {
      found.problem = problem_with_old(version);
    } else {
      judge_by_trial(found, host::is_tested(version));
    }
    return found;
  } catch (const std::runtime_error& error) {
    return {.path = path,
            .problem = {std::string("it cannot be loaded: ") + error.what(),
                        "activate the environment or load the module that it belongs to, or install it again"}};
  }
}

}  // namespace h5jet::tools
