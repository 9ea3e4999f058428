#include "connector/describe/type_origin.h"

#include <link.h>

#include <algorithm>
#include <span>
#include <string_view>

namespace h5jet::describe {
namespace {

struct Search {
  std::uintptr_t hdf5 = 0;
  std::uintptr_t function = 0;
  Origin origin = Origin::kProgram;
};

bool holds(const dl_phdr_info& object, std::uintptr_t address) {
  return std::ranges::any_of(std::span(object.dlpi_phdr, object.dlpi_phnum), [&](const auto& segment) {
    return segment.p_type == PT_LOAD && address - (object.dlpi_addr + segment.p_vaddr) < segment.p_memsz;
  });
}

int visit(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  if (!holds(*object, search.function)) return 0;
  const std::string_view path = object->dlpi_name != nullptr ? object->dlpi_name : "";  // empty for the program
  if (path.find("/h5py/_conv.") != std::string_view::npos) {
    search.origin = Origin::kH5py;
  } else if (!path.empty() && holds(*object, search.hdf5)) {
    search.origin = Origin::kHdf5;
  }
  return 1;
}

}  // namespace

// dladdr would answer too, but only after a walk over thousands of symbols.
Origin origin_of(const host::Api& h5, H5T_conv_t function) {
  Search search{.hdf5 = h5.H5Tfind.address(), .function = reinterpret_cast<std::uintptr_t>(function)};
  dl_iterate_phdr(visit, &search);
  return search.origin;
}

}  // namespace h5jet::describe
