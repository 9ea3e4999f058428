#include "tools/search.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>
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
constexpr const char* kWheelLibraries = "{.,*.libs}/libhdf5-*.so*";
constexpr const char* kRPackageLibraries = "*/libs/*.so";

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

// R itself links to no HDF5. The compiled parts of packages such as ncdf4 and hdf5r do.
void add_libraries_of_r(Paths& found, const fs::path& program) {
  const fs::path rscript = fs::absolute(program).replace_filename("Rscript");
  Paths folders = folders_in(output_of({rscript, "-e", "cat('', .libPaths(), '', sep=':')"}));
  add_matches(folders, resolved(program).parent_path().parent_path(), "{lib/R/library,library}");
  Paths modules;
  for (const std::string& folder : folders) add_matches(modules, folder, kRPackageLibraries);
  for (const std::string& module : modules) {
    for (const std::string& library : linked_libraries(module)) add_existing(found, library);
  }
}

Paths libraries_in_folder(const fs::path& folder) {
  Paths found;
  add_matches(found, folder, kLibraries);
  add_matches(found, folder, kWheelLibraries);
  add_matches(found, resolved(folder).concat(".libs"), kWheelLibraries);  // beside a wheel's package
  add_libraries_of_prefix(found, folder);
  return found;
}

// As the first line names it, also through `env`. Empty if the file is no script.
fs::path interpreter_of(const fs::path& script) {
  std::array<char, 256> line{};
  if (fs::is_regular_file(script)) std::ifstream(script).getline(line.data(), line.size());
  if (!std::string_view(line.data()).starts_with("#!")) return {};
  std::istringstream words(&line[2]);
  std::string word;
  words >> word;
  if (fs::path(word).filename() != "env") return word;
  while (words >> word) {
    if (!word.starts_with('-') && word.find('=') == std::string::npos) return find_program(word);
  }
  return {};
}

bool is_python(const fs::path& path) {
  return path.filename().string().starts_with("python") && access(path.c_str(), X_OK) == 0;
}

bool is_r(const fs::path& path) { return path.filename() == "R" || path.filename() == "Rscript"; }

struct Target {
  TargetKind kind;
  fs::path path;
};

Target identify(const std::string& name) {
  // A project's folder `python` or `R` must not hide the program of that name.
  const bool is_here = path_exists(name) && (!is_folder(name) || !libraries_in_folder(name).empty());
  const std::string on_path = is_here ? "" : find_program(name);
  const fs::path path = on_path.empty() ? name : on_path;
  if (access(path.c_str(), R_OK) != 0) {
    const std::string cause = error_text(errno);
    throw std::runtime_error("cannot open " + name + ": " + cause +
                             (path.has_parent_path() ? "" : ", and the PATH has no such program"));
  }
  if (is_folder(path)) return {TargetKind::kFolder, path};
  for (const fs::path& program : {path, interpreter_of(path)}) {
    if (is_python(program)) return {TargetKind::kPython, fs::absolute(program)};
    if (is_r(program)) return {TargetKind::kR, program};
  }
  if (!is_executable_format(path))
    throw std::runtime_error(name +
                             " is not a library, a compiled program, Python, R, one of their scripts or a folder");
  return {path.filename().string().starts_with("libhdf5") ? TargetKind::kHdf5 : TargetKind::kCompiled, path};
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

TargetKind kind_of_target(const std::string& target) { return identify(target).kind; }

Paths hdf5_libraries_of(const std::string& target) {
  const auto [kind, path] = identify(target);
  if (kind == TargetKind::kFolder) return libraries_in_folder(path);
  if (kind == TargetKind::kCompiled) return linked_libraries(path);
  Paths found;
  if (kind == TargetKind::kPython) add_libraries_of_python(found, path);
  if (kind == TargetKind::kR) add_libraries_of_r(found, path);
  if (kind == TargetKind::kHdf5) add_existing(found, path);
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
