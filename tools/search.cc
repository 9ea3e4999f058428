#include "tools/search.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>

#include "base/messages.h"
#include "base/small_file.h"
#include "base/text.h"
#include "tools/installation.h"
#include "tools/paths.h"
#include "tools/process.h"

namespace h5jet::tools {
namespace {

// Folders of libraries inside a prefix, and the names of the C library in them. A wheel's has a hash in its name.
constexpr const char* kLibraryFolders = "{lib,lib64,lib/*-linux-gnu}";
constexpr const char* kPackageFolders = "{lib,lib64}/python3*/{site,dist}-packages";
constexpr const char* kLibraries = "libhdf5{,_serial,_openmpi,_mpich,-shared}.so*";
constexpr const char* kWheelLibraries = "*.libs/libhdf5-*.so*";

// Filter folders relative to a library's folder, in conda-forge, Debian and HDF5's CMake build; then HDF5's default.
constexpr const char* kFilterFolders = "{hdf5/plugin,hdf5/plugins,hdf5/serial/plugins,plugin}/";
constexpr const char* kUsualFilterFolder = "/usr/local/hdf5/lib/plugin";

void add_libraries_of_prefix(Paths& found, const fs::path& prefix) {
  add_matches(found, prefix, fs::path(kPackageFolders) / kWheelLibraries);
  add_matches(found, prefix, fs::path(kLibraryFolders) / kLibraries);
}

bool is_executable_format(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  std::array<char, 5> start{};
  const bool matches = read(descriptor, start.data(), 4) == 4 && std::string_view(start.data()) == "\177ELF";
  close(descriptor);
  return matches;
}

Paths linked_libraries(const fs::path& program) {
  Paths found;
  const std::string listing = is_executable_format(program) ? output_of({"ldd", resolved(program)}) : "";
  for (const std::string_view line : split(listing, '\n')) {
    const std::size_t arrow = line.find(" => /");
    if (arrow == std::string_view::npos || !trim(line).starts_with("libhdf5")) continue;
    const auto is_wrapper = [&](const char* part) { return line.find(part) < arrow; };
    if (std::ranges::any_of(std::array{"_hl", "_cpp", "_fortran", "_tools"}, is_wrapper)) continue;
    add_existing(found, line.substr(arrow + 4, line.rfind(" (") - arrow - 4));
  }
  return found;
}

void add_libraries_of_python(Paths& found, const std::string& python) {
  if (python.empty()) return;
  const std::string places = output_of({python, "-c", "import sys; print(sys.prefix, *sys.path, sep=':', end='')"});
  const Paths folders = folders_in(places);
  for (const std::string& folder : folders) add_matches(found, folder, kWheelLibraries);
  if (!folders.empty()) add_libraries_of_prefix(found, folders.front());
}

bool is_environment(const fs::path& prefix) {
  if (prefix.empty()) return false;
  if (path_exists(prefix / "conda-meta")) return true;
  const std::string venv = read_small_file(prefix / "pyvenv.cfg").value_or("");
  return venv.find("include-system-site-packages = false") != std::string::npos;
}

}  // namespace

Paths hdf5_libraries() {
  Paths found;
  const fs::path prefix = own_prefix();
  add_matches(found, prefix / "hdf5-lib", kLibraries);  // in a build folder
  if (path_exists(prefix / "__init__.py")) add_matches(found, prefix.parent_path(), kWheelLibraries);
  for (const std::string& folder : {prefix.string(), variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"),
                                    variable("HDF5_ROOT"), variable("HDF5_DIR")}) {
    add_libraries_of_prefix(found, folder);
  }
  for (const std::string& folder : folders_in(variable("LD_LIBRARY_PATH"))) add_matches(found, folder, kLibraries);
  add_libraries_of_python(found, find_program("python3"));
  for (const std::string& library : linked_libraries(find_program("h5dump"))) add_existing(found, library);
  for (const char* folder : {"/usr/local", "/usr/local/hdf5", "/usr"}) add_libraries_of_prefix(found, folder);
  return found;
}

Paths hdf5_libraries_of(const std::string& target) {
  const std::string on_path = path_exists(target) ? "" : find_program(target);
  const fs::path path = on_path.empty() ? target : on_path;
  if (access(path.c_str(), R_OK) != 0) throw std::runtime_error("cannot open " + target + ": " + error_text(errno));
  Paths found;
  if (is_folder(path)) {
    add_matches(found, path, kLibraries);
    add_libraries_of_prefix(found, path);
  } else if (path.filename().string().starts_with("python") && access(path.c_str(), X_OK) == 0) {
    add_libraries_of_python(found, path.has_parent_path() ? path : "." / path);
  } else if (!is_executable_format(path)) {
    throw std::runtime_error(target + " is not a library, a compiled program, a Python or an environment's folder");
  } else if (path.filename().string().starts_with("libhdf5")) {
    add_existing(found, path);
  } else {
    found = linked_libraries(path);
  }
  return found;
}

Paths default_filter_folders(const std::string& program) {
  // Search as narrowly as possible: another installation's filters may be linked to a different HDF5.
  const fs::path path = find_program(program.empty() ? "python3" : program);
  const fs::path prefix = resolved(path.parent_path()).parent_path();
  Paths places;
  for (const std::string& library : linked_libraries(path)) add_existing(places, fs::path(library).parent_path());
  if (places.empty() && is_environment(prefix)) add_matches(places, prefix, "lib");
  if (places.empty()) {
    for (const std::string& folder : folders_in(variable("LD_LIBRARY_PATH"))) add_existing(places, folder);
    const std::string conda = variable("CONDA_PREFIX");
    add_matches(places, conda, "lib");
    if (conda.empty() && variable("VIRTUAL_ENV").empty()) add_matches(places, "/usr", kLibraryFolders);
  }

  Paths found;
  for (const std::string& place : places) {
    Paths libraries;
    add_matches(libraries, place, kLibraries);
    if (!libraries.empty()) add_matches(found, place, kFilterFolders);
  }
  add_existing(found, kUsualFilterFolder);
  return found;
}

Paths filter_folders_near(const std::string& library) {
  Paths found;
  const fs::path folder = fs::path(library).parent_path();
  const fs::path above = folder.parent_path();
  add_matches(found, above, "hdf5plugin/plugins");
  add_matches(found, above, fs::path(kPackageFolders) / "hdf5plugin/plugins");
  add_matches(found, folder, kFilterFolders);
  add_existing(found, kUsualFilterFolder);
  return found;
}

}  // namespace h5jet::tools
