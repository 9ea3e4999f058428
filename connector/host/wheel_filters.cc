#include "connector/host/wheel_filters.h"

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "connector/host/api.h"

namespace h5jet::host {

void restore_wheel_filters(void* handle) {
  void* append = dlsym(handle, "H5PLappend");
  Dl_info library;
  if (append == nullptr || dladdr(append, &library) == 0) return;
  for (std::filesystem::path path = library.dli_fname; path.has_relative_path(); path = path.parent_path()) {
    if (lower_case(path.filename().native()) != "netcdf4.libs") continue;
    const std::filesystem::path folder = path.parent_path() / "netCDF4/plugins";
    if (access(folder.c_str(), R_OK) == 0) reinterpret_cast<decltype(&H5PLappend)>(append)(folder.c_str());
    return;
  }
}

}  // namespace h5jet::host
