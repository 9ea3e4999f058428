#include "connector/vol/overlay.h"

#include <array>
#include <atomic>
#include <tuple>
#include <utility>

#include "base/profile_recorder.h"
#include "base/settings.h"
#include "base/stats.h"
#include "connector/host/legacy.h"
#include "connector/vol/callbacks.h"
#include "connector/vol/timers.h"

namespace h5jet::vol {
namespace {

constexpr const char* kName = "h5jet";
constexpr H5VL_class_value_t kValue = 18506;  // no filter's identifier, which HDF5 1.10 would mistake it for

// HDF5 passes a callback nothing that names its library, so each library gets callbacks of its own.
std::array<std::atomic<Connector*>, kMostLibraries> connectors{};

template <std::size_t Slot, auto Callback, typename Result, typename... Arguments>
Result call_in_slot(Arguments... arguments) noexcept {
  Connector& c = *connectors[Slot].load(std::memory_order_relaxed);
  const auto callback = c.activity.enter_callback();
  return Callback(c, arguments...);
}

template <auto Callback, typename Result, typename... Arguments>
void replace(Result (*&entry)(Arguments...), std::size_t slot) {
  [&]<std::size_t... Slots>(std::index_sequence<Slots...>) {
    entry = std::array{call_in_slot<Slots, Callback, Result, Arguments...>...}[slot];
  }(std::make_index_sequence<kMostLibraries>());
}

// The first of a callback's arguments that is a T, or null.
template <typename T, typename... Arguments>
T first(Arguments... arguments) {
  T found = nullptr;
  const auto consider = [&found]<typename Argument>(Argument argument) {
    if constexpr (std::is_same_v<Argument, T>) found = found != nullptr ? found : argument;
  };
  (consider(arguments), ...);
  return found;
}

template <typename... Arguments>
int operation_of(Arguments... arguments) {
  int operation = 0;
  const auto consider = [&operation](auto argument) {
    if constexpr (requires { argument->op_type; }) operation = argument->op_type;
  };
  (consider(arguments), ...);
  return operation;
}

// Runs a native callback behind its barrier. `Type` is the object's type, for a callback without H5VL_loc_params_t.
template <auto Group, auto Member, Family Kind, H5I_type_t Type, typename Result, typename... Arguments>
Result behind_barrier(Connector& c, Arguments... arguments) {
  const auto location = first<Location>(arguments...);
  return c.forward(Kind, operation_of(arguments...), first<void*>(arguments...),
                   location != nullptr ? location->obj_type : Type,
                   [&] { return (c.native().*Group.*Member)(arguments...); });
}

template <auto Group, auto Member, Family Kind, H5I_type_t Type = H5I_BADID>
void guard(H5VL_class_t& overlay, std::size_t slot) {
  [&]<typename Result, typename... Arguments>(Result (*&entry)(Arguments...)) {
    if (entry != nullptr) replace<behind_barrier<Group, Member, Kind, Type, Result, Arguments...>>(entry, slot);
  }(overlay.*Group.*Member);
}

herr_t get_class(Connector& c, void* /*object*/, H5VL_get_conn_lvl_t level, const H5VL_class_t** found) {
  *found = level == H5VL_GET_CONN_LVL_CURR ? &c.overlay : &c.native();
  return 0;
}

template <Through Route>
void replace_callbacks(H5VL_class_t& o, std::size_t slot) {
  replace<file_create<Route>>(o.file_cls.create, slot);
  replace<file_open<Route>>(o.file_cls.open, slot);
  replace<file_specific>(o.file_cls.specific, slot);
  replace<file_optional>(o.file_cls.optional, slot);
  replace<file_close>(o.file_cls.close, slot);
  replace<dataset_create>(o.dataset_cls.create, slot);
  replace<dataset_open>(o.dataset_cls.open, slot);
  replace<dataset_read<Route>>(o.dataset_cls.read, slot);
  replace<dataset_write<Route>>(o.dataset_cls.write, slot);
  replace<dataset_specific>(o.dataset_cls.specific, slot);
  replace<dataset_optional>(o.dataset_cls.optional, slot);
  replace<dataset_close>(o.dataset_cls.close, slot);
  replace<group_open>(o.group_cls.open, slot);
  replace<group_get>(o.group_cls.get, slot);
  replace<group_specific>(o.group_cls.specific, slot);
  replace<link_get>(o.link_cls.get, slot);
  replace<link_specific>(o.link_cls.specific, slot);
  replace<link_move>(o.link_cls.move, slot);
  replace<object_open>(o.object_cls.open, slot);
  replace<object_specific>(o.object_cls.specific, slot);
  replace<object_get>(o.object_cls.get, slot);
  replace<object_copy>(o.object_cls.copy, slot);
  if (settings().reclaim) {
    replace<group_close>(o.group_cls.close, slot);
    replace<attribute_close>(o.attr_cls.close, slot);
    replace<datatype_close>(o.datatype_cls.close, slot);
  }

  using C = H5VL_class_t;
  using enum Family;
  guard<&C::dataset_cls, &H5VL_dataset_class_t::get, kDatasetGet, H5I_DATASET>(o, slot);
  guard<&C::group_cls, &H5VL_group_class_t::optional, kGroupOptional>(o, slot);
  guard<&C::object_cls, &H5VL_object_class_t::optional, kObjectOptional>(o, slot);
  guard<&C::attr_cls, &H5VL_attr_class_t::specific, kAttributeSpecific>(o, slot);
}

// A read or write on a library that needs the self-check. If that fails there is no engine, so that every other
// callback only forwards.
template <auto Serve, auto Member, Counter NativeCalls, typename... Arguments>
herr_t if_self_check_passed(Connector& c, Arguments... arguments) {
  if (c.library.capabilities.reads()) return Serve(c, arguments...);
  count(NativeCalls);
  count_refusal(c, Reason::untested_hdf5);
  return (c.native().dataset_cls.*Member)(arguments...);
}

template <auto Serve, auto Member, Counter NativeCalls>
void require_self_check(H5VL_class_t& overlay, std::size_t slot) {
  [&]<typename... Arguments>(herr_t (*&entry)(Arguments...)) {
    replace<if_self_check_passed<Serve, Member, NativeCalls, Arguments...>>(entry, slot);
  }(overlay.dataset_cls.*Member);
}

H5VL_class_t make_overlay(const host::Library& library) {
  const std::size_t slot = library.serial;
  H5VL_class_t o = library.native;
  o.name = kName;
  o.value = kValue;
  replace<initialize>(o.initialize, slot);
  replace<terminate>(o.terminate, slot);
  replace<get_class>(o.introspect_cls.get_conn_cls, slot);
  replace_callbacks<Through::kH5jet>(o, slot);
  if (library.capabilities.self_check == host::SelfCheck::kDue) {
    require_self_check<dataset_read<Through::kH5jet>, &H5VL_dataset_class_t::read, Counter::reads_native>(o, slot);
    require_self_check<dataset_write<Through::kH5jet>, &H5VL_dataset_class_t::write, Counter::writes_native>(o, slot);
  }
  return o;
}

void commit_before_fork() {
  for (const std::atomic<Connector*>& slot : connectors) {
    if (Connector* c = slot.load()) before_fork(*c);
  }
}

Connector* connector_for(void* handle) {
  for (std::size_t slot = 0; slot < connectors.size(); ++slot) {
    Connector* taken = connectors[slot].load();
    if (taken == nullptr) {
      std::optional<host::Library> library = host::Library::bind(handle);
      if (!library) return nullptr;
      library->serial = slot;
      auto made = std::make_unique<Connector>(handle, *library);
      made->overlay = make_overlay(*library);
      const bool profiled = profile::is_on();
      if (connectors[slot].compare_exchange_strong(taken, made.get())) {
        // Registered after the fork gate's handler, so that it runs first, while the workers can still encode.
        if (slot == 0) pthread_atfork(commit_before_fork, nullptr, nullptr);
        if (profiled) add_timers(*made, made->overlay, Through::kH5jet);
        return made.release();
      }
    }
    if (taken->handle == handle) return taken;
  }
  return nullptr;
}

}  // namespace

bool watch_native_connector(Connector& c) noexcept {
  H5VL_class_t* registered = c.library.registered_native();
  if (registered == nullptr) return false;
  replace_callbacks<Through::kNative>(*registered, c.library.serial);
  if (has_timers(c)) add_timers(c, *registered, Through::kNative);
  return true;
}

const H5VL_class_t* class_for_library_at(const void* address) noexcept {
  // Its version is one that no HDF5 accepts, so naming it gives an error that says so.
  static constexpr H5VL_class_t kInert{.version = ~0U, .value = kValue, .name = kName};
  try {
    void* handle = host::library_at(address);
    const Connector* connector = connector_for(handle);
    if (connector == nullptr) {
      const H5VL_class_t* legacy = host::legacy_class(handle, kName);
      return legacy != nullptr ? legacy : &kInert;
    }
    settings();  // read now, before a chdir can change what a relative path means
    return &connector->overlay;
  } catch (const std::exception&) {
    return &kInert;
  }
}

}  // namespace h5jet::vol
