#include "tools/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <set>
#include <stdexcept>

#include "base/text.h"
#include "connector/host/errors.h"
#include "tools/format.h"
#include "tools/installation.h"
#include "tools/paths.h"
#include "tools/process.h"
#include "tools/progress.h"
#include "tools/search.h"

namespace h5jet::tools {
namespace {

constexpr unsigned kReadOnly = 0;  // as in H5Fpublic.h, whose macros call into the library

template <typename Pointer>
Pointer find(void* handle, const char* name) {
  void* symbol = dlsym(handle, name);
  if (symbol == nullptr) throw std::runtime_error(std::string("the library has no ") + name);
  return reinterpret_cast<Pointer>(symbol);
}

host::Version ask_version(void* handle) {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  if (find<decltype(&H5get_libversion)>(handle, "H5get_libversion")(&major, &minor, &release) < 0) {
    throw std::runtime_error("HDF5 did not start");
  }
  return {major, minor, release};
}

}  // namespace

// In some wheels, such as rasterio's, only the Python extension has a search path, and HDF5 relies on inheriting it.
void* load_library(const std::string& path) {
  std::vector<std::string> pending{path};  // each needs the next
  std::set<std::string> tried{path};
  void* handle = nullptr;
  while (!pending.empty()) {
    handle = dlopen(pending.back().c_str(), RTLD_LAZY);
    if (handle != nullptr) {
      pending.pop_back();
      continue;
    }
    const std::string error = dlerror();  // starts with the name of a library that is missing
    const std::string sibling = fs::path(path).parent_path() / error.substr(0, error.find(": "));
    if (!path_exists(sibling) || !tried.insert(sibling).second) throw std::runtime_error(error);
    pending.push_back(sibling);
  }
  return handle;
}

std::string version_text(const host::Version& version) {
  const auto [major, minor, release] = version;
  return std::to_string(major) + '.' + std::to_string(minor) + '.' + std::to_string(release);
}

host::Version version_of(const std::string& path) {
  const std::string answer = in_child([&] {
    unsetenv("HDF5_VOL_CONNECTOR");
    const auto [major, minor, release] = ask_version(load_library(path));
    return std::string{static_cast<char>(major), static_cast<char>(minor), static_cast<char>(release)};
  });
  return {answer.at(0), answer.at(1), answer.at(2)};
}

std::string choose_library(const std::string& choice) {
  std::string rejected;
  for (const std::string& path : choice.empty() ? hdf5_libraries() : hdf5_libraries_of(choice)) {
    try {
      const host::Version version = version_of(path);
      if (version >= host::kOldestServed) return path;
      rejected += "\n  " + path + " is " + version_text(version);
    } catch (const std::runtime_error& error) {
      rejected += "\n  " + path + ": " + error.what();
    }
  }
  throw std::runtime_error(
      "found no HDF5 library of 1.14 or later: install h5py or conda-forge's hdf5, or name one with --hdf5" + rejected);
}

Library Library::stock(const std::string& path) {
  Paths search = folders_in(variable("HDF5_PLUGIN_PATH"));
  std::erase_if(search,
                [](const std::string& folder) { return !is_folder(folder) || same_place(folder, plugin_folder()); });
  const Paths more = filter_folders_near(path);
  search.insert(search.end(), more.begin(), more.end());
  set_variables({{"HDF5_PLUGIN_PATH", join(search, ":")}});
  unsetenv("HDF5_VOL_CONNECTOR");
  return Library(path);
}

Library::Library(const std::string& library_path) : path(library_path), handle(load_library(library_path)) {
  version = ask_version(handle);
  const std::optional<host::Api> api = bind(handle);
  if (!api) throw std::runtime_error(path + " lacks some of the functions of HDF5 1.14");
  static_cast<host::Api&>(*this) = *api;
#define H5JET_FIND(name) name = find<decltype(name)>(handle, #name);
  H5JET_COMMAND_FUNCTIONS(H5JET_FIND)
#undef H5JET_FIND
  check(H5open(), "HDF5 did not start");
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

void Library::check(std::int64_t result, const std::string& what) const {
  if (result < 0) throw std::runtime_error(printable(what + ": " + host::innermost_error(*this)));
}

host::Id Library::own(hid_t id, const std::string& what) const {
  check(id, what);
  return {*this, id};
}

host::Id Library::open(const std::string& file) const {
  return own(H5Fopen(file.c_str(), kReadOnly, H5P_DEFAULT), "HDF5 cannot open " + file);
}

std::string Library::file_name(hid_t object) const {
  const ssize_t length = H5Fget_name(object, nullptr, 0);
  check(length, "a file has no name");
  std::string name(length, '\0');
  H5Fget_name(object, name.data(), name.size() + 1);
  return name;
}

std::vector<Object> Library::objects(hid_t file) const {
  struct Found {
    std::vector<Object> objects;
    Progress progress;
  } found;
  const H5O_iterate2_t add = [](hid_t, const char* name, const H5O_info2_t* info, void* data) -> herr_t {
    auto& [all, progress] = *static_cast<Found*>(data);
    all.push_back({.path = std::strcmp(name, ".") == 0 ? "/" : std::string("/") + name, .info = *info});
    progress.show("finding objects", all.size(), 0);
    return 0;
  };
  check(H5Ovisit3(file, H5_INDEX_NAME, H5_ITER_INC, add, &found, H5O_INFO_BASIC), "the file is damaged");
  return std::move(found.objects);
}

hid_t Library::constant(const char* name) const { return *find<const hid_t*>(handle, name); }

}  // namespace h5jet::tools
