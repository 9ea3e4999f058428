#include "connector/host/library.h"

#include <dlfcn.h>

#include "connector/host/errors.h"

namespace h5jet::host {
namespace {

constexpr unsigned kClassVersion = 3;

}  // namespace

void* library_at(const void* address) noexcept {
  Dl_info info;
  void* handle = dladdr(address, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  // HDF5 may be linked into the program itself, which has no name to open.
  if (handle == nullptr || dlsym(handle, "H5get_libversion") == nullptr) handle = dlopen(nullptr, RTLD_LAZY);
  dlerror();
  return handle;
}

std::optional<Library> Library::bind(void* handle) noexcept {
  const std::optional<Api> api = handle == nullptr ? std::nullopt : Api::bind(handle);
  if (!api) return std::nullopt;
  Library library{.h5 = *api};
  const Api& h5 = library.h5;
  const Aside aside(h5);
  auto& [major, minor, release] = library.version;
  if (h5.H5get_libversion(&major, &minor, &release) < 0) return std::nullopt;

  const hid_t id = h5.H5VLget_connector_id_by_name("native");
  if (id < 0) return std::nullopt;
  const H5VL_class_t* native = nullptr;
  // The native connector ignores the object, but the call refuses null.
  h5.H5VLintrospect_get_conn_cls(&library, id, H5VL_GET_CONN_LVL_CURR, &native);
  h5.H5VLclose(id);
  if (native == nullptr || native->version != kClassVersion) return std::nullopt;
  library.native = *native;
  return library;
}

// Their usual names are macros that hide data symbols.
void Library::learn_identifiers(hid_t file_access, hid_t transfer) noexcept {
  const Aside aside(h5);
  default_transfer = transfer;
  file_access_class = h5.H5Pget_class(file_access);
  const Id list(h5, h5.H5Pcreate(file_access_class));
  sec2_driver = h5.H5Pset_fapl_sec2(list.get()) < 0 ? H5I_INVALID_HID : h5.H5Pget_driver(list.get());
  core_driver = h5.H5Pset_fapl_core(list.get(), 0, false) < 0 ? H5I_INVALID_HID : h5.H5Pget_driver(list.get());
}

H5VL_class_t* Library::registered_native() const noexcept {
  if (!h5.inner) return nullptr;
  const Aside aside(h5);
  const hid_t id = h5.H5VLget_connector_id_by_name("native");
  void* object = h5.inner->object(id, H5I_VOL);
  // From HDF5 2, the identifier stands for a structure that begins with a pointer to the class.
  if (object != nullptr && version >= Version{2, 0, 0}) object = *static_cast<void**>(object);
  h5.H5VLclose(id);
  auto* found = static_cast<H5VL_class_t*>(object);
  return found != nullptr && found->version == native.version && found->attr_cls.read == native.attr_cls.read ? found
                                                                                                              : nullptr;
}

}  // namespace h5jet::host
