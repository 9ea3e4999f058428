#include "connector/host/library.h"

#include <dlfcn.h>

#include "connector/host/errors.h"

namespace h5jet::host {
namespace {

constexpr unsigned kClassVersion = 3;

hid_t native_connector_id(const Api& h5) {
  const hid_t id = h5.H5VLget_connector_id_by_name("native");
  return id >= 0 ? id : h5.H5VLget_connector_id_by_value(H5_VOL_NATIVE);
}

void close_connector_id(const Api& h5, hid_t id) {
  if (id >= 0 && h5.H5VLclose(id) < 0) h5.H5Idec_ref(id);
}

// Without this class h5jet has no connector to offer, and HDF5 would not start. So each step has a second way.
const H5VL_class_t* find_native_class(const Api& h5, void* handle) {
  const ErrorStackGuard error_guard(h5);
  const H5VL_class_t* native = nullptr;
  int object = 0;  // the native connector ignores it, but the call refuses null
  const hid_t id = native_connector_id(h5);
  if (id >= 0) h5.H5VLintrospect_get_conn_cls(&object, id, H5VL_GET_CONN_LVL_CURR, &native);
  close_connector_id(h5, id);
  if (native != nullptr) return native;
  // The callback behind that function, whose signature H5VL_class_t fixes.
  using Callback = decltype(H5VL_introspect_class_t::get_conn_cls);
  const auto callback = reinterpret_cast<Callback>(dlsym(handle, "H5VL__native_introspect_get_conn_cls"));
  dlerror();
  if (callback != nullptr) callback(&object, H5VL_GET_CONN_LVL_CURR, &native);
  return native;
}

}  // namespace

void* library_at(const void* address) noexcept {
  Dl_info info;
  void* handle = dladdr(address, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  // HDF5 may be linked into the program itself, which has no name to open.
  if (handle == nullptr || dlsym(handle, "H5open") == nullptr) handle = dlopen(nullptr, RTLD_LAZY);
  dlerror();
  return handle;
}

std::optional<Library> Library::bind(void* handle) noexcept {
  if (handle == nullptr) return std::nullopt;
  const Api h5 = Api::look_up(handle);
  const Version version = library_version(h5);
  const H5VL_class_t* native = version < kOldestServed ? nullptr : find_native_class(h5, handle);
  if (native == nullptr || native->version != kClassVersion) return std::nullopt;
  return Library{
      .h5 = h5, .version = version, .capabilities = decide_capabilities(h5, version), .native = NativeClass(*native)};
}

void Library::start(hid_t fapl, hid_t dxpl) noexcept {
  probes.set_library_closing(false);
  default_transfer = dxpl;
  if (h5.has(Feature::kCore)) {
    const ErrorStackGuard error_guard(h5);
    file_access_class = h5.H5Pget_class(fapl);
    const Id list(h5, h5.H5Pcreate(file_access_class));
    sec2_driver = h5.H5Pset_fapl_sec2(list.get()) < 0 ? H5I_INVALID_HID : h5.H5Pget_driver(list.get());
    core_driver = h5.H5Pset_fapl_core(list.get(), 0, false) < 0 ? H5I_INVALID_HID : h5.H5Pget_driver(list.get());
  }
  if (capabilities.self_check == SelfCheck::kDue) {
    capabilities.self_check = probes.passes_self_check(*this) ? SelfCheck::kPassed : SelfCheck::kFailed;
  }
}

H5VL_class_t* Library::registered_native() const noexcept {
  if (!capabilities.private_structures) return nullptr;
  const ErrorStackGuard error_guard(h5);
  const hid_t id = native_connector_id(h5);
  void* object = h5.inner->object(id, H5I_VOL);
  // An H5VL_connector_t begins with a pointer to its class.
  if (object != nullptr && capabilities.vol_id_is_connector) object = *static_cast<void**>(object);
  close_connector_id(h5, id);
  auto* found = static_cast<H5VL_class_t*>(object);
  const bool is_native =
      found != nullptr && found->version == native->version && found->attr_cls.read == native->attr_cls.read;
  return is_native ? found : nullptr;
}

}  // namespace h5jet::host
