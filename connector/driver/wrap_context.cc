#include "connector/driver/wrap_context.h"

#include <cstddef>

namespace h5jet::driver {
namespace {

// Negative if none is open. An attribute keeps its identifier until its close has returned.
hid_t any_open_attribute(const host::NativeFile& file) {
  hid_t attribute = H5I_INVALID_HID;
  std::size_t count = 0;
  H5VL_file_get_args_t arguments{.op_type = H5VL_FILE_GET_OBJ_IDS};
  arguments.args.get_obj_ids = {
      .types = H5F_OBJ_ATTR | H5F_OBJ_LOCAL, .max_objs = 1, .oid_list = &attribute, .count = &count};
  file.library.native->file_cls.get(file.pointer, &arguments, file.library.default_transfer, nullptr);
  return attribute;
}

}  // namespace

WrapContext::WrapContext(const host::NativeFile& file) : h5_(file.library.h5) {
  if (file.library.capabilities.wraps_in_attribute_close) return;
  const hid_t attribute = any_open_attribute(file);
  if (attribute < 0) return;
  const void* vol_object =
      h5_.inner && h5_.set_wrap_context != nullptr ? h5_.inner->object(attribute, H5I_ATTR) : nullptr;
  source_ = vol_object != nullptr && h5_.set_wrap_context(vol_object) >= 0 ? Source::kH5jet : Source::kNone;
}

WrapContext::~WrapContext() {
  if (source_ == Source::kH5jet) h5_.reset_wrap_context();
}

}  // namespace h5jet::driver
