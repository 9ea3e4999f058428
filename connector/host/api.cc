#include "connector/host/api.h"

#include <dlfcn.h>

namespace h5jet::host {
namespace {

template <typename Function>
bool find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

const void* base_of(const void* function) {
  Dl_info place{};
  dladdr(function, &place);
  return place.dli_fbase;
}

// A program that exports only the public functions of its own copy must not get another library's inner ones.
void* own_inner_function(void* library, const char* name) {
  void* function = dlsym(library, name);
  return function != nullptr && base_of(function) == base_of(dlsym(library, "H5Tequal")) ? function : nullptr;
}

std::optional<InnerFunctions> find_inner(void* library) {
  const auto find_own = [&]<typename Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(own_inner_function(library, name));
    return function != nullptr;
  };
  InnerFunctions inner;
  const bool complete =
      find_own("H5I_object_verify", inner.object) && find_own("H5S_get_simple_extent_dims", inner.extent) &&
      find_own("H5S_get_select_npoints", inner.selected_elements) &&
      find_own("H5S_get_select_type", inner.selection_kind) && find_own("H5S_select_valid", inner.selection_valid) &&
      find_own("H5S_get_select_bounds", inner.bounds) && find_own("H5T_cmp", inner.compare_types);
  return complete ? std::optional(inner) : std::nullopt;
}

}  // namespace

std::optional<Api> Api::bind(void* library) noexcept {
  Api api;
  bool complete = true;
#define H5JET_FIND(name) complete &= find(library, #name, api.name);
  H5JET_HDF5_FUNCTIONS(H5JET_FIND)
#undef H5JET_FIND
  find(library, "H5Eget_auto1", api.get_auto1);
  find(library, "H5Eset_auto1", api.set_auto1);
  complete &= (find(library, "H5VLopen_lib_context", api.open_lib_context) &&
               find(library, "H5VLclose_lib_context", api.close_lib_context)) ||
              (find(library, "H5VLstart_lib_state", api.start_lib_state) &&
               find(library, "H5VLfinish_lib_state", api.finish_lib_state));
  if (find(library, "H5TSmutex_release", api.unlock)) find(library, "H5TSmutex_acquire", api.try_lock);
  find(library, "H5VL_object_inc_rc", api.hold_vol_object);
  find(library, "H5D_flush_layout_to_dcpl", api.complete_creation_list);
  find(library, "H5P_LST_DATASET_ACCESS_ID_g", api.default_dataset_access);
  api.inner = find_inner(library);
  api.find_filter = own_inner_function(library, "H5Z_find");
  api.parallel = dlsym(library, "H5Pset_fapl_mpio") != nullptr;
  dlerror();  // the host must not find our failed look-ups there
  return complete ? std::optional(api) : std::nullopt;
}

hid_t new_list_like(const Api& h5, hid_t list) noexcept {
  const hid_t list_class = h5.H5Pget_class(list);
  const hid_t created = h5.H5Pcreate(list_class);
  h5.H5Pclose_class(list_class);
  return created;
}

}  // namespace h5jet::host
