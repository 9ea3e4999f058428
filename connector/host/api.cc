#include "connector/host/api.h"

#include <dlfcn.h>

#include <algorithm>
#include <type_traits>

#include "connector/host/capabilities.h"

namespace h5jet::host {
namespace {

template <typename Result>
Result failure_value() {
  if constexpr (std::is_pointer_v<Result> || std::is_unsigned_v<Result>) {
    return Result{};
  } else {
    return static_cast<Result>(-1);
  }
}

template <typename Result, typename... Arguments>
void make_fail(Function<Result(Arguments...)>& function) {
  function = Function<Result(Arguments...)>([](Arguments...) { return failure_value<Result>(); });
}

template <typename Result, typename... Arguments>
Result fail_variadic(Arguments..., ...) {  // NOLINT(cert-dcl50-cpp): it stands in for H5Epush2
  return failure_value<Result>();
}

template <typename Result, typename... Arguments>
void make_fail(Function<Result(Arguments..., ...)>& function) {
  function = Function<Result(Arguments..., ...)>(fail_variadic<Result, Arguments...>);
}

template <typename Signature>
bool assign(Function<Signature>& function, void* symbol) {
  function = Function<Signature>(reinterpret_cast<Signature*>(symbol));
  return symbol != nullptr;
}

// Both or neither.
template <typename First, typename Second>
bool assign_pair(First& first, void* first_symbol, Second& second, void* second_symbol) {
  return first_symbol != nullptr && second_symbol != nullptr && assign(first, first_symbol) &&
         assign(second, second_symbol);
}

const void* base_of(const void* function) {
  Dl_info place{};
  dladdr(function, &place);
  return place.dli_fbase;
}

}  // namespace

void Api::find_public(void* library) noexcept {
  const auto symbol = [library](const char* name) { return dlsym(library, name); };
  const auto lack = [this](Feature feature, const char* name) { missing_[static_cast<std::size_t>(feature)] = name; };
  const auto find_one = [&](auto& function, const char* name, Feature feature) {
    if (assign(function, symbol(name))) return;
    make_fail(function);
    lack(feature, name);
  };
#define H5JET_FIND(name, feature) find_one(name, #name, Feature::feature);
  H5JET_HDF5_FUNCTIONS(H5JET_FIND)
#undef H5JET_FIND
  if (!has(Feature::kIrregularSelections)) make_fail(H5Ssel_iter_create);

  if (!assign_pair(open_lib_context, symbol("H5VLopen_lib_context"), close_lib_context,
                   symbol("H5VLclose_lib_context")) &&
      !assign_pair(start_lib_state, symbol("H5VLstart_lib_state"), finish_lib_state, symbol("H5VLfinish_lib_state"))) {
    lack(Feature::kCore, "H5VLopen_lib_context");
  }
  assign_pair(get_auto1, symbol("H5Eget_auto1"), set_auto1, symbol("H5Eset_auto1"));
  assign_pair(try_lock, symbol("H5TSmutex_acquire"), unlock, symbol("H5TSmutex_release"));
  default_dataset_access = static_cast<const hid_t*>(symbol("H5P_LST_DATASET_ACCESS_ID_g"));
  parallel = symbol("H5Pset_fapl_mpio") != nullptr;
}

void Api::find_private(void* library) noexcept {
  // A program that exports only the public functions of its own copy must not get another library's private ones.
  const void* base = base_of(dlsym(library, "H5open"));
  const auto find_own = [&](const char* name, auto& function) {
    void* symbol = dlsym(library, name);
    return symbol != nullptr && base_of(symbol) == base && assign(function, symbol);
  };
  InnerFunctions found;
  if (find_own("H5I_object_verify", found.object) && find_own("H5S_get_simple_extent_dims", found.extent) &&
      find_own("H5S_get_select_npoints", found.selected_elements) &&
      find_own("H5S_get_select_type", found.selection_kind) && find_own("H5S_select_valid", found.selection_valid) &&
      find_own("H5S_get_select_bounds", found.bounds) && find_own("H5T_cmp", found.compare_types)) {
    inner = found;
    assign(hold_vol_object, dlsym(library, "H5VL_object_inc_rc"));
    assign(flush_layout_to_dcpl, dlsym(library, "H5D_flush_layout_to_dcpl"));
    if (find_own("H5VL_reset_vol_wrapper", reset_wrap_context)) find_own("H5VL_set_vol_wrapper", set_wrap_context);
  }
  if (has(Feature::kFilterTrials)) find_own("H5Z_find", find_filter);
  find_own("H5MF_alloc", allocate_in_file);
  find_own("H5F_block_read", read_block);
  if (find_own("H5F_efc_close", release_found_file)) find_own("H5F_prefix_open_file", search_for_file);
}

const char* Api::first_missing() const noexcept {
  const auto* found = std::ranges::find_if(missing_, [](const char* name) { return name != nullptr; });
  return found != missing_.end() ? *found : nullptr;
}

Api Api::look_up(void* library) noexcept {
  Api api;
  api.find_public(library);
  if (is_tested(library_version(api))) api.find_private(library);
  dlerror();  // the host must not find our failed look-ups there
  return api;
}

std::optional<Api> Api::bind(void* library) noexcept {
  const Api api = look_up(library);
  return api.has(Feature::kCore) ? std::optional(api) : std::nullopt;
}

}  // namespace h5jet::host
