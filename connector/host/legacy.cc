#include "connector/host/legacy.h"

#include <dlfcn.h>

#include <array>
#include <atomic>

namespace h5jet::host {
namespace {

// H5VL_class_t as all of 1.12 lays it out.
struct LegacyClass {
  unsigned version;
  int value;
  const char* name;
  std::array<unsigned, 2> flags;
  void* initialize;
  void* terminate;
  std::array<void*, 72> rest;
};

// Libraries keep no pointer to these, but ask again at every search for a filter.
constexpr std::size_t kMostClasses = 8;
std::array<LegacyClass, kMostClasses> classes{};
std::array<std::atomic<const void*>, kMostClasses> originals{};

}  // namespace

#define H5JET_FIND(name) const auto name = reinterpret_cast<decltype(&::name)>(dlsym(handle, #name))

const H5VL_class_t* legacy_class(void* handle, const char* name) {
  if (handle == nullptr) return nullptr;
  H5JET_FIND(H5get_libversion);
  H5JET_FIND(H5VLget_connector_id_by_name);
  H5JET_FIND(H5VLintrospect_get_conn_cls);
  H5JET_FIND(H5VLclose);
  H5JET_FIND(H5Eget_current_stack);
  H5JET_FIND(H5Eset_current_stack);
#undef H5JET_FIND
  dlerror();
  if (!H5get_libversion || !H5VLget_connector_id_by_name || !H5VLintrospect_get_conn_cls || !H5VLclose ||
      !H5Eget_current_stack || !H5Eset_current_stack) {
    return nullptr;
  }

  const hid_t errors = H5Eget_current_stack();
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  const H5VL_class_t* native = nullptr;
  if (H5get_libversion(&major, &minor, &release) >= 0 && major == 1 && minor == 12) {
    const hid_t id = H5VLget_connector_id_by_name("native");
    H5VLintrospect_get_conn_cls(handle, id, H5VL_GET_CONN_LVL_CURR, &native);
    H5VLclose(id);
  }
  H5Eset_current_stack(errors);

  for (std::size_t slot = 0; native != nullptr && slot < kMostClasses; ++slot) {
    const void* original = nullptr;
    if (originals[slot].compare_exchange_strong(original, native)) {
      classes[slot] = *reinterpret_cast<const LegacyClass*>(native);
      classes[slot].name = name;
      classes[slot].initialize = classes[slot].terminate = nullptr;
    } else if (original != native) {
      continue;
    }
    return reinterpret_cast<const H5VL_class_t*>(&classes[slot]);
  }
  return nullptr;
}

}  // namespace h5jet::host
