#include "tools/probe.h"

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "tools/installation.h"
#include "tools/library.h"
#include "tools/process.h"

namespace h5jet::tools {
namespace {

constexpr unsigned kTruncate = 2;  // as in H5Fpublic.h, whose macros call into the library
constexpr const char* kUpgrade =
    "use HDF5 1.14 or later: `pip install --upgrade h5py netCDF4 tables`, `conda install \"hdf5>=1.14\"`, "
    "or rebuild the program against it";

// Writes and reads a filtered dataset in memory, and says whether h5jet served that.
bool serves(const std::string& path) {
  for (const char* name : {"H5JET_CONFIG", "HDF5_PLUGIN_PRELOAD"}) unsetenv(name);
  set_variables({{"HDF5_PLUGIN_PATH", plugin_folder()},
                 {"HDF5_VOL_CONNECTOR", "h5jet"},
                 {"H5JET_OPTIONS", "budget=16MiB,strict=off"}});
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
  std::array<int, written.size()> read{};
  h5.check(h5.H5Dwrite(dataset.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, written.data()), failure);
  h5.check(h5.H5Dread(dataset.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, read.data()), failure);
  if (read != written) throw std::runtime_error("a trial read gave wrong values");
  return plugin_counter("reads_served") > 0;
}

Problem problem_with(const std::string& path, const host::Version& version) {
  if (version < host::Version{1, 12, 0}) {
    return {"HDF5 1.10 and earlier have no VOL connector interface; their programs run as they did, without h5jet",
            kUpgrade};
  }
  if (version < host::Version{1, 13, 0}) {
    return {"HDF5 1.12 has an earlier VOL connector interface; its programs run as they did, without h5jet", kUpgrade};
  }
  if (version < kOldestServed) return {"HDF5 1.13 has another VOL interface, and will not start with h5jet", kUpgrade};
  try {
    if (!in_child([&] { return std::string(serves(path) ? "served" : ""); }).empty()) return {};
    return {"this HDF5 is newer than h5jet knows; its programs run as they did, without h5jet", "upgrade h5jet"};
  } catch (const std::runtime_error& error) {
    return {std::string("it does not work with h5jet: ") + error.what(),
            "upgrade h5jet, and until then leave HDF5_VOL_CONNECTOR unset for this library's programs"};
  }
}

}  // namespace

Probe probe(const std::string& path) {
  try {
    const host::Version version = version_of(path);
    return {.path = path, .version = version_text(version), .problem = problem_with(path, version)};
  } catch (const std::runtime_error& error) {
    return {.path = path,
            .problem = {std::string("it cannot be loaded: ") + error.what(),
                        "activate the environment or load the module that it belongs to, or install it again"}};
  }
}

}  // namespace h5jet::tools
