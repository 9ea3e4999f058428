#include "connector/host/wheel_filters.h"

#include <dlfcn.h>
#include <unistd.h>

#include <string>

#include "base/text.h"
#include "connector/host/api.h"

namespace h5jet::host {

void restore_wheel_filters(void* handle) {
  void* append = dlsym(handle, "H5PLappend");
  Dl_info library;
  if (append == nullptr || dladdr(append, &library) == 0) return;
  const std::string path = library.dli_fname;
  const std::size_t wheel = lower_case(path).rfind("/netcdf4.libs/");
  if (wheel == std::string::npos) return;
  const std::string folder = path.substr(0, wheel) + "/netCDF4/plugins";
  if (access(folder.c_str(), R_OK) == 0) reinterpret_cast<decltype(&H5PLappend)>(append)(folder.c_str());
}

}  // namespace h5jet::host
