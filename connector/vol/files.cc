#include <cstring>

#include "base/settings.h"
#include "base/share.h"
#include "connector/dataset/lifetime.h"
#include "connector/describe/file.h"
#include "connector/host/wheel_filters.h"
#include "connector/vol/callbacks.h"
#include "freespace/registry.h"

namespace h5jet::vol {
namespace {

void library_closing(void* connector) {
  Connector& c = *static_cast<Connector*>(connector);
  c.library.probes.set_library_closing(true);
  if (c.context) dataset::before_library_close(*c.context);
  if (c.driver) c.driver->library_closing();
}

void start_serving(Connector& c, hid_t fapl, hid_t dxpl) {
  c.library.start(fapl, dxpl);
  host::restore_wheel_filters(c.handle);
  const host::Capabilities& capabilities = c.library.capabilities;
  if (!capabilities.reads()) return;
  if (c.library.h5.H5atclose(library_closing, &c) < 0) throw std::bad_alloc();
  // HDF5 refuses to open a read-only file again for writing, so where only those are served there is nothing to see.
  const bool sees_native_connector = watch_native_connector(c) || !capabilities.writable_files;
  c.context = std::make_unique<dataset::Context>(c.library, sees_native_connector);
}

// Runs before each file open, and not in `initialize`, which may not call HDF5.
bool start(Connector& c, hid_t fapl, hid_t dxpl) noexcept {
  try {
    if (settings().strict && !settings().problems.empty()) throw dataset::Error(settings().problems.front());
    if (settings().reclaim && !c.driver) {
      const std::vector<std::string>& problems = freespace::configured_classes().problems;
      if (settings().strict && !problems.empty()) throw dataset::Error(problems.front());
      c.driver = std::make_unique<driver::Driver>(c.library);
    }
    if (!c.context && c.library.capabilities.self_check != host::SelfCheck::kFailed) start_serving(c, fapl, dxpl);
  } catch (const std::bad_alloc&) {
    return true;  // the native connector does without h5jet until a later open
  } catch (const std::exception& error) {
    c.errors.push(c.library.h5, dataset::message_of(error));
    return false;
  }
  return c.attempt([](dataset::Context& context) { dataset::close_abandoned_datasets(context, nullptr); });
}

template <typename Native>
void* open(Connector& c, Through route, unsigned flags, hid_t fapl, hid_t dxpl, const Native& native) {
  if (route == Through::kH5jet && !start(c, fapl, dxpl)) return nullptr;
  review_share_soon();  // the program may just have set a limit on its memory
  const bool reclaims = route == Through::kH5jet && c.driver;
  if (reclaims) c.driver->before_open(flags, fapl);
  void* file = native();
  if (reclaims) c.driver->after_open();
  if (file == nullptr) return nullptr;
  c.library.probes.note_opened_file(file);
  if (c.context) dataset::file_opened(*c.context, file, fapl);
  return file;
}

// The native flush happens even if a commit fails, so that everything else reaches the file.
herr_t flush(Connector& c, void* object, H5VL_file_specific_args_t* args, hid_t dxpl, void** request) {
  const bool committed = c.attempt([&](dataset::Context& context) {
    const host::Object target = context.object(object, args->args.flush.obj_type);
    if (args->args.flush.scope == H5F_SCOPE_GLOBAL) dataset::commit_mounted(context, target);
    before(context, barrier_for(Family::kFileSpecific, H5VL_FILE_FLUSH), target);
  });
  const auto transfer = c.activity.enter_transfer();
  if (committed) return c.native().file_cls.specific(object, args, dxpl, request);
  const host::ErrorStackGuard error_guard(c.library.h5);
  c.native().file_cls.specific(object, args, dxpl, request);
  return -1;
}

template <typename Forward>
herr_t start_swmr(Connector& c, void* file, const Forward& forward) {
  dataset::Reopening reopening;
  if (!c.attempt([&](dataset::Context& context) { reopening.before_swmr_start(context); })) return -1;
  const herr_t status = forward();
  if (status >= 0 && c.context) reopening.finish(*c.context);
  if (c.driver) c.driver->after_swmr_start(file, status >= 0);
  return status;
}

// A failed H5Fclose leaves the file intact in two cases: H5F__flush failed on a writable file that has other
// identifiers, or H5F_CLOSE_SEMI refused. After any other failure its H5F_t may be partly freed. The first text is not
// probed, because a failed flush can leave a file that HDF5 cannot close.
bool close_left_file_whole(const host::Library& library) {
  const bool flush_failed = library.capabilities.known_error_texts &&
                            std::strcmp(host::outermost_error(library.h5), "unable to flush cache") == 0;
  return flush_failed || library.probes.error_is_semi_close(library);
}

}  // namespace

template <Through Route>
void* file_create(Connector& c, const char* name, unsigned flags, hid_t fcpl, hid_t fapl, hid_t dxpl, void** request) {
  return open(c, Route, flags, fapl, dxpl,
              [&] { return c.native().file_cls.create(name, flags, fcpl, fapl, dxpl, request); });
}

template <Through Route>
void* file_open(Connector& c, const char* name, unsigned flags, hid_t fapl, hid_t dxpl, void** request) {
  return open(c, Route, flags, fapl, dxpl, [&] { return c.native().file_cls.open(name, flags, fapl, dxpl, request); });
}

template void* file_create<Through::kH5jet>(Connector&, const char*, unsigned, hid_t, hid_t, hid_t, void**);
template void* file_create<Through::kNative>(Connector&, const char*, unsigned, hid_t, hid_t, hid_t, void**);
template void* file_open<Through::kH5jet>(Connector&, const char*, unsigned, hid_t, hid_t, void**);
template void* file_open<Through::kNative>(Connector&, const char*, unsigned, hid_t, hid_t, void**);

herr_t file_specific(Connector& c, void* object, H5VL_file_specific_args_t* args, hid_t dxpl, void** request) {
  if (args->op_type == H5VL_FILE_FLUSH) return flush(c, object, args, dxpl, request);
  const herr_t status = c.forward(Family::kFileSpecific, args->op_type, object, H5I_FILE,
                                  [&] { return c.native().file_cls.specific(object, args, dxpl, request); });
  if (status >= 0 && args->op_type == H5VL_FILE_REOPEN && c.context) {
    dataset::file_opened(*c.context, *args->args.reopen.file);
  }
  return status;
}

herr_t file_optional(Connector& c, void* object, H5VL_optional_args_t* args, hid_t dxpl, void** request) {
  const auto forward = [&] {
    return c.forward(Family::kFileOptional, args->op_type, object, H5I_FILE,
                     [&] { return c.native().file_cls.optional(object, args, dxpl, request); });
  };
  if (args->op_type == H5VL_NATIVE_FILE_START_SWMR_WRITE) return start_swmr(c, object, forward);
  const herr_t status = forward();
  const bool armed = c.driver && status >= 0 && args->op_type == H5VL_NATIVE_FILE_POST_OPEN && c.driver->arm(object);
  if (armed && c.context) dataset::reclaiming_started(*c.context, object);
  return status;
}

herr_t file_close(Connector& c, void* file, hid_t dxpl, void** request) {
  // A file that a failed close has partly freed is not in the catalog, and may only be closed again.
  const catalog::File* entry = c.context ? c.context->catalog().file_of_handle(file).get() : nullptr;
  const bool whole = entry != nullptr;
  if (whole && entry->handles.size() == 1) c.groups.forget(entry->number);
  bool written = false;
  if (!c.attempt([&](dataset::Context& context) { written = dataset::before_file_close(context, file); })) return -1;
  if (c.driver) c.driver->before_file_close(file, whole);
  const auto transfer = c.activity.enter_transfer();
  const herr_t status = c.native().file_cls.close(file, dxpl, request);
  if (status < 0 && written) dataset::after_failed_close(*c.context);
  if (status < 0 && c.context && close_left_file_whole(c.library)) dataset::file_opened(*c.context, file);
  return status;
}

// A refused close can leak a reference to the connector, and HDF5 then skips `terminate`.
herr_t initialize(Connector& c, hid_t /*vipl*/) { return terminate(c); }

// HDF5 also calls this when it drops a second registration of the connector, with files still open.
herr_t terminate(Connector& c) {
  if (c.context && c.context->is_closing()) {
    c.context.reset();
    c.errors = {};
    if (c.driver) c.driver->library_closing();  // again, in case a file was opened meanwhile
  }
  return 0;
}

}  // namespace h5jet::vol
