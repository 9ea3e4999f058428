#include "base/environment.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "base/openmp.h"

namespace h5jet {
namespace {

std::string environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// dladdr gives the path as it was passed to dlopen. If that is relative, it is valid only until the next chdir.
std::filesystem::path plugin_folder() {
  static const char anchor = 0;
  Dl_info library{};
  if (dladdr(&anchor, &library) == 0 || library.dli_fname == nullptr) return {};
  return std::filesystem::path(library.dli_fname).parent_path();
}

std::filesystem::path working_folder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

std::uint64_t system_value(int name) { return static_cast<std::uint64_t>(std::max(sysconf(name), 1L)); }

}  // namespace

Environment current_environment() {
  return {.variable = environment_variable,
          .plugin_folder = plugin_folder(),
          .working_folder = working_folder(),
          .ram_bytes = system_value(_SC_PHYS_PAGES) * system_value(_SC_PAGESIZE),
          .online_cpus = static_cast<unsigned>(system_value(_SC_NPROCESSORS_ONLN)),
          .cpus = usable_cpus(),
          .affinity_of = affinity_of};
}

}  // namespace h5jet
