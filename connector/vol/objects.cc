#include "connector/dataset/lifetime.h"
#include "connector/vol/listings.h"

namespace h5jet::vol {

herr_t group_specific(Connector& c, void* object, H5VL_group_specific_args_t* args, hid_t dxpl, void** request) {
  const auto native = [&] { return c.native().group_cls.specific(object, args, dxpl, request); };
  if (args->op_type == H5VL_GROUP_UNMOUNT && !c.attempt(dataset::before_unmount)) return -1;
  if (args->op_type != H5VL_GROUP_MOUNT) {
    return c.forward(Family::kGroupSpecific, args->op_type, object, H5I_GROUP, native);
  }
  const bool ready = c.attempt([&](dataset::Context& context) {
    dataset::before_mount(context, context.object(object, H5I_GROUP), args->args.mount.child_file);
  });
  return ready ? native() : -1;
}

herr_t group_close(Connector& c, void* group, hid_t dxpl, void** request) {
  if (c.driver) c.driver->before_object_close(group);
  return c.native().group_cls.close(group, dxpl, request);
}

herr_t link_specific(Connector& c, void* object, Location location, H5VL_link_specific_args_t* args, hid_t dxpl,
                     void** request) {
  if (args->op_type == H5VL_LINK_DELETE && !c.attempt(dataset::before_link_change)) return -1;
  std::optional<VisitProgress<H5L_info2_t>> progress;
  if (auto& links = args->args.iterate;
      args->op_type == H5VL_LINK_ITER && (links.idx_p == nullptr || *links.idx_p == 0)) {
    auto visit = before_listing(c, object, location, host::LinkOrder{links.idx_type, links.order, links.recursive});
    if (links.recursive) progress.emplace(std::move(visit), links.op, links.op_data);
  }
  return c.forward(Family::kLinkSpecific, args->op_type, object, location->obj_type, [&] {
    const herr_t status = c.native().link_cls.specific(object, location, args, dxpl, request);
    if (status >= 0 && args->op_type == H5VL_LINK_DELETE && c.driver) c.driver->adopt_holes();
    return status;
  });
}

herr_t link_move(Connector& c, void* source, Location source_location, void* target, Location target_location,
                 hid_t lcpl, hid_t lapl, hid_t dxpl, void** request) {
  if (!c.attempt(dataset::before_link_change)) return -1;
  return c.native().link_cls.move(source, source_location, target, target_location, lcpl, lapl, dxpl, request);
}

herr_t attribute_close(Connector& c, void* attribute, hid_t dxpl, void** request) {
  if (c.driver) c.driver->before_object_close(attribute);
  return c.native().attr_cls.close(attribute, dxpl, request);
}

herr_t datatype_close(Connector& c, void* datatype, hid_t dxpl, void** request) {
  if (c.driver) c.driver->before_object_close(datatype);
  return c.native().datatype_cls.close(datatype, dxpl, request);
}

void* object_open(Connector& c, void* object, Location location, H5I_type_t* type, hid_t dxpl, void** request) {
  before_indexing(c, object, location);
  void* opened = c.native().object_cls.open(object, location, type, dxpl, request);
  if (opened != nullptr && *type == H5I_DATASET && c.context) dataset::dataset_opened(*c.context, opened);
  if (opened != nullptr) note_opened(c, opened, *type);
  return opened;
}

herr_t object_specific(Connector& c, void* object, Location location, H5VL_object_specific_args_t* args, hid_t dxpl,
                       void** request) {
  const auto native = [&] { return c.native().object_cls.specific(object, location, args, dxpl, request); };
  if (args->op_type == H5VL_OBJECT_REFRESH && location->obj_type == H5I_DATASET)
    return c.refresh(Family::kObjectSpecific, args->op_type, object, args->args.refresh.obj_id, native);
  std::optional<VisitProgress<H5O_info2_t>> progress;
  if (auto& visit = args->args.visit; args->op_type == H5VL_OBJECT_VISIT) {
    const host::LinkOrder order{.index = visit.idx_type, .direction = visit.order, .recursive = true};
    constexpr unsigned kMetaSize = 0x10;  // H5O_INFO_META_SIZE, which only the deprecated interface defines
    progress.emplace(before_listing(c, object, location, order, (visit.fields & kMetaSize) != 0), visit.op,
                     visit.op_data);
  }
  return c.forward(Family::kObjectSpecific, args->op_type, object, location->obj_type, native);
}

// H5Iget_file_id can give a file an identifier again, and closing that one flushes like any other.
herr_t object_get(Connector& c, void* object, Location location, H5VL_object_get_args_t* args, hid_t dxpl,
                  void** request) {
  before_indexing(c, object, location);
  const herr_t status = c.native().object_cls.get(object, location, args, dxpl, request);
  if (status >= 0 && args->op_type == H5VL_OBJECT_GET_FILE && c.context) {
    dataset::file_opened(*c.context, *args->args.get_file.file);
  }
  return status;
}

herr_t object_copy(Connector& c, void* source, Location source_location, const char* source_name, void* target,
                   Location target_location, const char* target_name, hid_t ocpypl, hid_t lcpl, hid_t dxpl,
                   void** request) {
  const herr_t status = c.forward(Family::kObjectCopy, 0, source, source_location->obj_type, [&] {
    return c.native().object_cls.copy(source, source_location, source_name, target, target_location, target_name,
                                      ocpypl, lcpl, dxpl, request);
  });
  if (c.context) dataset::forget_closed_datasets(*c.context);
  return status;
}

}  // namespace h5jet::vol
